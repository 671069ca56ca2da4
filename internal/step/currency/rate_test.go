package currency

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"longshore.dev/longshore/internal/fault"
)

// Rows with a credit are worked examples from that site or manual. The others were computed with exact fractions.
var euroExamples = []struct {
	amount, from, to    string
	scale, intermediate int
	rounding, want      string
}{
	{"100", "HRK", "EUR", 2, 0, "HalfUp", "13.27"},     // ikb.hr; croatiabanka.hr
	{"50", "HRK", "EUR", 2, 0, "HalfUp", "6.64"},       // ikb.hr; croatiabanka.hr
	{"10", "BGN", "EUR", 2, 0, "HalfUp", "5.11"},       // takeaway.com
	{"1.95", "BGN", "EUR", 2, 0, "HalfUp", "1.00"},     // flagman.bg
	{"2000", "BGN", "EUR", 2, 0, "Up", "1022.59"},      // novinite.bg citing BNB (wages)
	{"500", "SIT", "EUR", 2, 0, "HalfUp", "2.09"},      // evro.si
	{"60", "DEM", "EUR", 2, 0, "HalfUp", "30.68"},      // eu-info.de 5178
	{"40", "EUR", "DEM", 2, 0, "HalfUp", "78.23"},      // eu-info.de 5178
	{"100", "DEM", "FRF", 2, 5, "HalfUp", "335.39"},    // eu-info.de 5179
	{"12", "EUR", "DEM", 2, 0, "HalfUp", "23.47"},      // wildnis-wandern.de
	{"12", "EUR", "FRF", 2, 0, "HalfUp", "78.71"},      // European Commission, as quoted in konto
	{"54", "FRF", "DEM", 2, 3, "HalfUp", "16.10"},      // European Commission, as quoted in konto
	{"325000", "ITL", "EUR", 2, 0, "HalfUp", "167.85"}, // Euro Assistant Pro
	{"167.85", "EUR", "ITL", 0, 0, "HalfUp", "325003"}, // Euro Assistant Pro
	{"250.00", "EUR", "ITL", 0, 0, "HalfUp", "484068"}, // Euro Assistant Pro
	{"484068", "ITL", "EUR", 2, 0, "HalfUp", "250.00"}, // Euro Assistant Pro
	{"100", "FRF", "EUR", 2, 0, "HalfUp", "15.24"},     // Microsoft KB 231015
	{"1.20", "DEM", "EUR", 2, 0, "HalfUp", "0.61"},     // Excel's EUROCONVERT manual, as quoted in others' tests
	{"1", "FRF", "DEM", 8, 3, "HalfUp", "0.29728616"},  // Excel's EUROCONVERT manual, as quoted in others' tests
	{"2.1", "DEM", "EUR", 2, 0, "HalfUp", "1.07"},      // Gnumeric manual
	{"10", "EUR", "HRK", 2, 0, "HalfUp", "75.35"},
	{"-10", "EUR", "HRK", 2, 0, "HalfUp", "-75.35"},
	{"500", "EUR", "DEM", 2, 0, "HalfUp", "977.92"},
	{"150", "EUR", "ITL", 0, 0, "HalfUp", "290441"},
	{"2000", "BGN", "EUR", 2, 0, "HalfUp", "1022.58"},
	{"1000000", "DEM", "EUR", 2, 0, "HalfUp", "511291.88"},
	{"1000000", "HRK", "EUR", 2, 0, "HalfUp", "132722.81"},
	{"100", "DEM", "FRF", 2, 3, "HalfUp", "335.38"},
	{"100", "DEM", "FRF", 2, 0, "HalfUp", "335.39"},
	{"1", "DEM", "ITL", 0, 0, "HalfUp", "990"},
	{"9", "ITL", "EUR", 2, 0, "HalfUp", "0.00"},
	{"10", "ITL", "EUR", 2, 0, "HalfUp", "0.01"},
	{"0.03", "HRK", "EUR", 2, 0, "HalfUp", "0.00"},
	{"0.04", "HRK", "EUR", 2, 0, "HalfUp", "0.01"},
	{"0.05", "DEM", "EUR", 5, 0, "HalfUp", "0.02556"},
	{"999999999999999.99", "HRK", "EUR", 2, 0, "HalfUp", "132722808414626.05"},
	{"300", "HRK", "EUR", 2, 0, "HalfUp", "39.82"},
	{"13519.70", "EUR", "FRF", 2, 0, "HalfUp", "88683.42"},
}

func TestLegalEuroRates(t *testing.T) {
	b := newBooks(t, "CREATE TABLE price (id int PRIMARY KEY, amount numeric)")
	for i, example := range euroExamples {
		b.Exec(fmt.Sprintf("INSERT INTO price VALUES (%d, %s)", i, example.amount))
		options, scale := "", ""
		if example.intermediate > 0 {
			options = fmt.Sprintf("intermediateScale: %d,", example.intermediate)
		}
		if example.scale > 2 { // Up to there it is the minor unit, which is the default.
			scale = fmt.Sprintf(", scale: %d", example.scale)
		}
		b.convert(fmt.Sprintf("{from: %s, to: %s, %s tables: [{table: price, where: id = %d, amounts: [{column: amount, rounding: %s%s}]}]}",
			example.from, example.to, options, i, example.rounding, scale))
		equal(t, fmt.Sprint(example), b.Text(fmt.Sprint("SELECT amount FROM price WHERE id = ", i)), example.want)
	}
}

var roundings = []string{"HalfUp", "HalfEven", "Up", "Down"}

func fraction(text string) *big.Rat {
	value, _ := new(big.Rat).SetString(text)
	return value
}

func rounded(value *big.Rat, scale int, rounding string) *big.Rat {
	step := fraction(fmt.Sprintf("1e-%d", scale))
	units := new(big.Rat).Quo(new(big.Rat).Abs(value), step)
	whole, rest := new(big.Int).QuoRem(units.Num(), units.Denom(), new(big.Int))
	half := new(big.Int).Lsh(rest, 1).Cmp(units.Denom())
	if rounding == "Up" && rest.Sign() > 0 || rounding == "HalfUp" && half >= 0 || rounding == "HalfEven" && (half > 0 || half == 0 && whole.Bit(0) == 1) {
		whole.Add(whole, big.NewInt(1))
	}
	whole.Mul(whole, big.NewInt(int64(value.Sign())))
	return step.Mul(step, new(big.Rat).SetInt(whole))
}

// drawRate returns a step's currencies and rate, and the same conversion in fractions.
func drawRate(t *rapid.T) (spec string, convert func(*big.Rat) *big.Rat) {
	scaled := func(amount *big.Rat, times, over string) *big.Rat {
		product := new(big.Rat).Mul(amount, fraction(times))
		return product.Quo(product, fraction(over))
	}
	if rapid.Bool().Draw(t, "legal") {
		codes := rapid.Permutation([]string{"DEM", "ITL", "IEP", "HRK"}).Draw(t, "codes")
		from, to := perEuro[codes[0]], perEuro[codes[1]]
		intermediate := rapid.IntRange(2, 6).Draw(t, "intermediate")
		if spec = fmt.Sprintf("from: %s, to: %s", codes[0], codes[1]); intermediate == 2 {
			return spec, func(amount *big.Rat) *big.Rat { return scaled(amount, to, from) }
		}
		return fmt.Sprintf("%s, intermediateScale: %d", spec, intermediate), func(amount *big.Rat) *big.Rat {
			return scaled(rounded(scaled(amount, "1", from), intermediate, "HalfUp"), to, "1")
		}
	}
	// Small whole rates give many exact halves.
	digits := rapid.OneOf(rapid.Int64Range(1, 8), rapid.Int64Range(1, 1e12)).Draw(t, "rate")
	decimals := rapid.IntRange(0, 9).Draw(t, "decimals")
	value := fraction(fmt.Sprintf("%de-%d", digits, decimals)).FloatString(decimals)
	factor := rapid.SampledFrom([]string{"1", "100", "1000"}).Draw(t, "factor")
	divide := rapid.Bool().Draw(t, "expressInBase")
	spec = fmt.Sprintf(`from: USD, to: GBP, rate: {value: "%s", factor: %s, expressInBase: %t}`, value, factor, divide)
	if divide {
		value, factor = factor, value
	}
	return spec, func(amount *big.Rat) *big.Rat { return scaled(amount, value, factor) }
}

func TestArithmeticAgreesWithFractions(t *testing.T) {
	b := newBooks(t, "CREATE TABLE price (id int PRIMARY KEY, a0 numeric, a1 numeric, a2 numeric, a3 numeric)")
	rapid.Check(t, func(t *rapid.T) {
		b.t = t
		rate, convert := drawRate(t)
		scale, decimals := rapid.IntRange(0, 8).Draw(t, "scale"), rapid.IntRange(0, 6).Draw(t, "amount's decimals")
		var amounts, want, columns []string
		for _, digits := range rapid.SliceOfN(rapid.Int64Range(-1e18+1, 1e18-1), 40, 40).Draw(t, "amounts") {
			amount := fraction(fmt.Sprintf("%de-%d", digits, decimals))
			var row []string
			for _, rounding := range roundings {
				row = append(row, rounded(convert(amount), scale, rounding).FloatString(scale))
			}
			amounts, want = append(amounts, amount.FloatString(decimals)), append(want, strings.Join(row, "|"))
		}
		for i, rounding := range roundings {
			columns = append(columns, fmt.Sprintf("{column: a%d, scale: %d, rounding: %s}", i, scale, rounding))
		}
		b.Exec("DELETE FROM price; INSERT INTO price SELECT id, a, a, a, a FROM unnest('{" + strings.Join(amounts, ",") + "}'::numeric[]) WITH ORDINALITY u(a, id)")
		b.convert(fmt.Sprintf("{%s, tables: [{table: price, amounts: [%s]}]}", rate, strings.Join(columns, ", ")))
		got := b.Text("SELECT a0, a1, a2, a3 FROM price ORDER BY id")
		b.undo("")
		equal(t, "converted", got, strings.Join(want, "\n"))
		b.expect("SELECT a3 FROM price ORDER BY id", strings.Join(amounts, " "))
	})
}

// The server's own division gives this quotient too few decimals to round.
func TestDivisionKeepsEveryDigit(t *testing.T) {
	b := newBooks(t, "CREATE TABLE price (id int PRIMARY KEY, amount numeric); INSERT INTO price VALUES (1, 100000000000000000)")
	b.expect("SELECT round(amount / 3, 2) FROM price", "33333333333333333.00")
	b.convert(`{from: USD, to: GBP, rate: {value: "3"}, tables: [{table: price, amounts: [{column: amount}]}]}`)
	b.expect("SELECT amount FROM price", "33333333333333333.33")
}

// 6 March 2026 is a Friday.
const rateHistory = `
	CREATE TABLE fx (day date, currency char(3), rate numeric);
	INSERT INTO fx VALUES ('2026-03-05', 'USD', 1.25), ('2026-03-06', 'USD', 1.6), ('2026-03-08', 'USD', NULL), ('2026-03-09', 'USD', 2),
	                      ('2026-03-20', 'USD', 4), ('2026-03-07', 'GBP', 0.8);
	CREATE TABLE sale (id int PRIMARY KEY, sold timestamp, amount numeric(12,2));
	INSERT INTO sale VALUES (1, '2026-03-05', 100), (2, '2026-03-07', 100), (3, '2026-03-08 23:59', 100), (4, '2026-03-09', 100), (5, NULL, NULL);`

func byDate(currencies, options string) call {
	return call{spec: "{" + currencies + `, rateTable: {table: fx, currencyColumn: currency, dateColumn: day, rateColumn: rate, ` + options + `},
		tables: [{table: sale, dateColumn: sold, amounts: [{column: amount}]}]}`}
}

func TestRateTable(t *testing.T) {
	b := newBooks(t, rateHistory)
	const dollars = "from: USD, to: EUR"
	b.refuse(byDate(dollars, ""), "MissingRate", "no rate for the date of 2 rows")
	b.refuse(byDate(dollars, "maxAgeDays: 1"), "MissingRate", "no rate for the date of 1 row;")

	b.Exec("INSERT INTO sale VALUES (6, '2026-03-13', 1), (7, '2026-03-04', 1), (8, NULL, 1)")
	detail := b.refuse(byDate(dollars, "maxAgeDays: 3"), "MissingRate", "3 rows")
	equal(t, "detail", detail, "id 6: no rate on 2026-03-13")
	b.Exec("DELETE FROM sale WHERE id > 5")

	b.succeed(byDate(dollars, "maxAgeDays: 2"))
	b.expect("SELECT amount FROM sale ORDER BY id", "80.00 62.50 62.50 50.00 NULL")
	b.undo("")

	b.refuse(byDate("from: USD, to: GBP", "maxAgeDays: 2"), reasonBadRate, "against a third currency")
	b.refuse(byDate("from: EUR, to: USD", "maxAgeDays: 2"), reasonBadRate, "set rateTable.expressInBase")
	b.succeed(byDate("from: EUR, to: USD", "maxAgeDays: 2, expressInBase: false"))
	b.expect("SELECT amount FROM sale ORDER BY id", "125.00 160.00 160.00 200.00 NULL")
	b.undo("")

	for _, row := range []string{"'2026-03-06', 'USD', 1.7", "'2026-03-01', 'USD', 0"} {
		b.Exec("INSERT INTO fx VALUES (" + row + ")")
		b.refuse(byDate(dollars, "maxAgeDays: 2"), reasonBadRate, "several rates, or with one that is not above zero")
		b.Exec("DELETE FROM fx WHERE (day, currency, rate) = (" + row + ")")
	}

	b.refuse(call{spec: `{from: USD, to: EUR, rateTable: {table: fx, currencyColumn: currency, dateColumn: day, rateColumn: rate, maxAgeDays: 2},
		tables: [{table: sale, dateColumn: sold, amounts: [{column: amount}], balance: {column: amount, groupBy: [shop]}}]}`}, fault.ColumnNotFound, "shop")
	b.Exec("ALTER TABLE sale ADD shop int")
	b.refuse(call{spec: `{from: USD, to: EUR, rateTable: {table: fx, currencyColumn: currency, dateColumn: day, rateColumn: rate, maxAgeDays: 2},
		tables: [{table: sale, dateColumn: sold, amounts: [{column: amount}], balance: {column: amount, groupBy: [shop]}}]}`}, "SeveralRates", "1 group")
}

// A function takes at most 100 arguments.
func TestRatesByDateForMoreThanAHundredAmounts(t *testing.T) {
	var columns, amounts string
	for i := range 101 {
		columns += fmt.Sprintf(", a%d numeric DEFAULT 4", i)
		amounts += fmt.Sprintf("{column: a%d}, ", i)
	}
	b := newBooks(t, `
		CREATE TABLE fx AS SELECT date '2024-01-02' AS day, 2.0 AS rate;
		CREATE TABLE budget (id int PRIMARY KEY, day date`+columns+`);
		INSERT INTO budget VALUES (1, '2024-01-02')`)
	b.convert(`{from: USD, to: EUR, rateTable: {table: fx, dateColumn: day, rateColumn: rate}, tables: [{table: budget, dateColumn: day, amounts: [` + amounts + `]}]}`)
	b.expect("SELECT a100 FROM budget", "2.00")
}
