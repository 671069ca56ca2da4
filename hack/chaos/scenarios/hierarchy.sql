-- Rows that refer to later rows of the same source, in a tree, in a chain of 40, in a cycle, and under a rejected row.
CREATE TABLE team (id int PRIMARY KEY);
INSERT INTO team SELECT generate_series(1, 20);
CREATE TABLE person (
    id serial PRIMARY KEY, badge text UNIQUE NOT NULL, grade int, team_id int REFERENCES team, boss_id int REFERENCES person);
CREATE VIEW compared.person AS
SELECT p.badge, p.grade, p.team_id, boss.badge AS boss FROM person p LEFT JOIN person boss ON boss.id = p.boss_id;

CREATE VIEW files.people AS
SELECT 'P' || n AS badge, CASE n WHEN 45 THEN 99 ELSE 1 + n % 20 END AS team_id,
       CASE WHEN n BETWEEN 100 AND 156 THEN n ELSE 0 END AS grade,
       'P' || CASE WHEN n = 1 THEN NULL WHEN n >= 198 THEN 198 + (n + 1) % 3 WHEN n > 157 THEN n - 1 ELSE n / 2 END AS boss
FROM generate_series(1, 200) n ORDER BY n * 7 % 200;
CREATE VIEW mistaken.people AS SELECT badge, CASE badge WHEN 'P30' THEN 99 ELSE team_id END AS team_id, grade, boss FROM files.people
