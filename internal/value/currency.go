package value

import (
	"bytes"
	"regexp"

	"golang.org/x/text/currency"
)

// currencyName matches a sign such as € or R$, or a word that stands for a currency.
var currencyName = regexp.MustCompile(`^([A-Z]{0,3}\p{Sc}|zł|kr\.?|Kč|Ft|kn|lei|S?Fr\.?|Rs\.?|руб\.?|лв\.?|грн|円|元)$`)

func isCurrency(word []byte) bool {
	switch {
	case len(word) == 0 || string(word) == "¢":
		return false
	case string(word) == "$" || string(word) == "€":
		return true
	case len(word) == 3 && bytes.Equal(word, bytes.ToUpper(word)):
		if _, err := currency.ParseISO(string(word)); err == nil {
			return true
		}
	}
	return currencyName.Match(word)
}

// cutCurrency takes a currency's sign or ISO code off either end of a number.
func cutCurrency(s []byte) (name, rest []byte) {
	const ofNumbers = "0123456789+-−() \u00a0\u202f"
	end := bytes.IndexAny(s, ofNumbers)
	if end < 0 {
		end = len(s)
	}
	if isCurrency(s[:end]) {
		return s[:end], s[end:]
	}
	if end > 1 && (s[end-1] == '.' || s[end-1] == ',') && isCurrency(s[:end-1]) { // As in $.50.
		return s[:end-1], s[end-1:]
	}
	rest = bytes.TrimRightFunc(s, func(r rune) bool { return !bytes.ContainsRune([]byte(ofNumbers), r) })
	if isCurrency(s[len(rest):]) {
		return s[len(rest):], rest
	}
	return nil, s
}
