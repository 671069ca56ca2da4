package scaffold

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/manifest"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func open(t *testing.T, ddl string, files map[string]string) (*Schema, string) {
	db, err := postgres.Open(t.Context(), postgres.Config{URL: pgtest.New(t, ddl).URL})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	schema, err := Read(t.Context(), db, nil)
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return schema, folder
}

// expect drafts a manifest, reads it back as the command line would, and compares a line for each step.
func expect(t *testing.T, schema *Schema, folder string, steps []string, notes ...string) {
	t.Helper()
	draft, err := schema.Draft(t.Context(), folder, v1alpha1.Reading{})
	if err != nil {
		t.Fatal(err)
	}
	text, err := draft.Manifest("no", folder)
	if err != nil {
		t.Fatal(err)
	}
	resources, err := manifest.Parse("run.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	var got []string
	for _, step := range resources[0].Run.Spec.Steps {
		spec := step.Import
		line := fmt.Sprint(step.Name, step.After, " ", spec.Source.Path, " ", spec.Target.Table, " ", spec.Operation)
		for _, column := range spec.Columns {
			line += fmt.Sprint(" ", column.Name, "=", column.Lookup.Match, column.Lookup.Where)
		}
		if spec.IgnoreFields != nil {
			line += fmt.Sprint(" ignores ", spec.IgnoreFields)
		}
		got = append(got, strings.Join(strings.Fields(line), " "))
	}
	if diff := cmp.Diff(steps, got); diff != "" {
		t.Error(diff)
	}
	all := strings.Join(draft.Notes, "\n")
	for _, words := range notes {
		if !strings.Contains(all, words) {
			t.Errorf("no note has %q:\n%s", words, all)
		}
	}
	if len(draft.Notes) != len(notes) {
		t.Errorf("want %d notes:\n%s", len(notes), all)
	}
}

func TestAFileThatCannotBeReadGetsANote(t *testing.T) {
	schema, folder := open(t, "create table a (id int primary key); create table b (id int primary key)",
		map[string]string{"a.csv": "id\n1\n", "b.xls": "\xd0\xcf\x11\xe0"})
	expect(t, schema, folder, []string{"a[] a.csv public.a"}, "b.xls is left out")
}

func TestFilesFindTheirTables(t *testing.T) {
	schema, folder := open(t, `
		create table category (id int primary key, name text);
		create table "Order Lines" ("No" int primary key, quantity int not null, category_id int references category);
		create table vendor (vat text, city text);
		create schema a; create table a.site (x int);
		create schema b; create table b.site (x int)`, map[string]string{
		"01_Categories.csv":     "ID;Name\n1;x\n",
		"02_Categories.csv":     "ID;Name\n2;y\n",
		"order_lines.csv":       "no,quantty,category id\n1,2,NULL\n",
		"export.txt":            "VAT|City\n1|x\n",
		"site.csv":              "x\n",
		"b.site.csv":            "x\n",
		"notes.txt":             "Dear all\n",
		"~$vendor.xlsx":         "",
		"lost+found/vendor.csv": "",
	})
	expect(t, schema, folder, []string{
		"category[] 01_Categories.csv public.category",
		"category-2[category] 02_Categories.csv public.category",
		"b-site[] b.site.csv b.site",
		"vendor[] export.txt public.vendor",
		`order-lines[category category-2] order_lines.csv public."Order Lines" ignores [quantty]`,
	}, "notes.txt is left out", "fits both a.site and b.site", "required column quantity", "{name: quantity, from: quantty}", "hold NULL")
}

const staff = `
	create table departments (id int generated always as identity primary key, code text not null unique, head_id int);
	create table employees (id serial primary key, badge text not null unique, department_id int not null references departments,
		boss_id int references employees, tag text generated always as (upper(badge)) stored);
	alter table departments add foreign key (head_id) references employees;
	create table moves (from_id int references departments, to_id int references departments, "=why" text)`

func TestLookupsAndCycles(t *testing.T) {
	schema, folder := open(t, staff, map[string]string{
		"departments.csv": "code,Head\n",
		"employees.csv":   "badge,Department Code,boss_badge\n",
		"moves.csv":       "department,=why\n",
	})
	expect(t, schema, folder, []string{
		"moves[] moves.csv public.moves ignores [department]",
		"departments[] departments.csv public.departments ignores [Head]",
		"employees[departments] employees.csv public.employees boss_id=map[badge:boss_badge] department_id=map[code:Department Code]",
		"departments-head[departments employees] departments.csv public.departments Update head_id=map[badge:Head]",
	}, `field "department" is not loaded`)
}

func TestTemplatesLoadAsTheyAre(t *testing.T) {
	schema, folder := open(t, staff, map[string]string{"Department.csv": "code\nD1\n"})
	written, err := schema.Templates(t.Context(), folder)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, path := range written {
		text, _ := os.ReadFile(path)
		got = append(got, filepath.Base(path)+": "+string(text))
	}
	if diff := cmp.Diff([]string{"employees.csv: badge,department_code,boss_badge\n", "moves.csv: from_code,to_code,_=why\n"}, got); diff != "" {
		t.Error(diff)
	}
	expect(t, schema, folder, []string{
		"departments[] Department.csv public.departments",
		"employees[departments] employees.csv public.employees boss_id=map[badge:boss_badge] department_id=map[code:department_code]",
		"moves[departments] moves.csv public.moves from_id=map[code:from_code] to_id=map[code:to_code]",
	})
}

func TestForeignKeysOfPartitionsCountAsTheirTables(t *testing.T) {
	schema, folder := open(t, `
		create table shop (id int primary key, code text unique);
		create table zone (id int primary key) partition by list (id);
		create table zone_1 partition of zone default;
		create table payment (year int, shop_id int, zone_id int) partition by list (year);
		create table payment_24 partition of payment (foreign key (shop_id) references shop) for values in (2024);
		create table payment_25 partition of payment (foreign key (shop_id) references shop, foreign key (zone_id) references zone_1) default`,
		map[string]string{"payment.csv": "year,shop_code,zone_id\n", "shop.csv": "id,code\n", "zone.csv": "id\n"})
	expect(t, schema, folder, []string{
		"shop[] shop.csv public.shop",
		"zone[] zone.csv public.zone",
		"payment[shop zone] payment.csv public.payment shop_id=map[code:shop_code]",
	})
}

func TestAPartialUniqueIndexIsANaturalKey(t *testing.T) {
	schema, folder := open(t, `
		create table product (id serial primary key, handle text, deleted_at date, main_id int);
		create unique index on product (handle) where deleted_at is null;
		create table variant (id serial primary key, sku text unique, product_id int not null references product);
		alter table product add foreign key (main_id) references variant;
		create table review (product_id int references product)`, map[string]string{"product.csv": "handle,main_sku\n"})
	if _, err := schema.Templates(t.Context(), folder); err != nil {
		t.Fatal(err)
	}
	const byHandle = "product_id=map[handle:product_handle](deleted_at IS NULL)"
	expect(t, schema, folder, []string{
		"product[] product.csv public.product ignores [main_sku]",
		"review[product] review.csv public.review " + byHandle,
		"variant[product] variant.csv public.variant " + byHandle,
		"product-main[product variant review] product.csv public.product Update main_id=map[sku:main_sku]",
	})
}
