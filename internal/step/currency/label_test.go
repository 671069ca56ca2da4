package currency

import "testing"

func TestRowsThatMayBeInTheOldCurrencyAreNotPassedOver(t *testing.T) {
	b := newBooks(t, `
		CREATE TABLE price (id int PRIMARY KEY, amount money, currency text);
		INSERT INTO price VALUES (1, 2, 'USD'), (2, 4, 'usd'), (3, 6, 'USD '), (4, 8, NULL), (5, 0, NULL), (6, NULL, ''), (7, 10, 'jpy')`)
	taking := func(where string) string {
		return halving(`{table: price, currencyColumn: currency, amounts: [{column: amount}], where: "`+where+`"}`, "")
	}
	b.refuse(call{spec: taking("true")}, "UnclearCurrency", "currency spells USD in another way in 2 rows")
	b.Exec("UPDATE price SET currency = 'USD' WHERE id < 4")
	b.refuse(call{spec: taking("true")}, "UnclearCurrency", "currency is empty beside an amount in 1 row")
	b.convert(taking("id <> 4"))
	b.expect("SELECT amount::numeric, currency FROM price ORDER BY id", "1.00|GBP 2.00|GBP 3.00|GBP 8.00|NULL 0.00|NULL NULL| 10.00|jpy")
}

func TestUnclearLabelsCountBesideCopiedAmountsAndLineEnds(t *testing.T) {
	b := newBooks(t, `
		CREATE TABLE price (id int PRIMARY KEY, amount numeric, reported numeric, currency text);
		INSERT INTO price VALUES (1, 2, 1, E'USD\r'), (2, 4, 2, NULL)`)
	swap := call{spec: halving(`{table: price, currencyColumn: currency, amounts: [{column: amount, copyFrom: reported}, {column: reported, copyFrom: amount}]}`, "")}
	b.refuse(swap, "UnclearCurrency", "spells USD in another way in 1 row")
	b.Exec("UPDATE price SET currency = 'USD' WHERE id = 1")
	b.refuse(swap, "UnclearCurrency", "empty beside an amount in 1 row")
}
