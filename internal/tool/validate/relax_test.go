package validate

import "testing"

func TestSQLThatReadsAnAbsentTable(t *testing.T) {
	b := absentData{tables: map[string]bool{"brand": true}, functions: map[string]bool{"tax_of": true}}
	for sql, want := range map[string]bool{
		`exists (select from shop.brand where id = new.brand)`:    true,
		`exists (select from unit u, shop."Brand" as b, colour)`:  true,
		`exists (select from unit as u, brand where true)`:        true,
		`exists (select from (brand cross join unit))`:            true,
		`exists (select from (select id from brand) b)`:           true,
		"exists (select from /* all */ -- of them\n brand)":       true,
		`new.id > 0 -- as copied from brand`:                      false,
		`begin execute format('select from %I', tg_argv[0]); end`: true,
		`new.action <> 'execute' and new.execute`:                 false,
		`tax_of(new.id) > 0`:                                      true,
		`coalesce(new.name, new.brand) <> ''`:                     false,
		`exists (select id, brand from unit order by id, brand)`:  false,
	} {
		if b.isReadBy(sql) != want {
			t.Errorf("%s: want %v", sql, want)
		}
	}
}
