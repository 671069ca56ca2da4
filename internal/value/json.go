package value

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

const (
	notJSON       Problem = "is not valid JSON"
	loneSurrogate Problem = "has half of a Unicode surrogate pair"
	hugeNumber    Problem = "has a number that is out of range for jsonb"

	jsonbVersion = 1
	// maxExpansion bounds what exponents add to a document, since the server writes 1e100000 out in full.
	maxExpansion = 1 << 20
)

func checkJSON(cell []byte) Problem {
	if !json.Valid(cell) {
		return notJSON
	}
	return checkText(cell)
}

func appendJSON(dst, cell []byte) ([]byte, Problem) {
	return append(dst, cell...), checkJSON(cell)
}

// appendJSONB writes the document as the server does, so that equal documents have equal bytes.
func appendJSONB(dst, cell []byte) ([]byte, Problem) {
	if problem := checkJSON(cell); problem != "" {
		return dst, problem
	}
	if problem := checkEscapes(cell); problem != "" {
		return dst, problem
	}
	w := jsonbWriter{out: append(dst, jsonbVersion)}
	w.document(cell)
	return w.out, w.problem
}

func appendJSONBKey(dst, binary []byte) []byte {
	w := jsonbWriter{out: dst, trimZeros: true}
	w.document(binary[1:])
	return w.out
}

// checkEscapes finds, in valid JSON, the escapes that jsonb refuses.
func checkEscapes(s []byte) Problem {
	code := func(s []byte) rune {
		if !bytes.HasPrefix(s, []byte(`\u`)) {
			return -1
		}
		n, _ := strconv.ParseUint(string(s[2:6]), 16, 16) // Valid JSON has four hex digits here.
		return rune(n)
	}
	for {
		at := bytes.IndexByte(s, '\\')
		if at < 0 {
			return ""
		}
		switch r := code(s[at:]); {
		case r == 0:
			return hasNUL
		case !utf16.IsSurrogate(r):
			s = s[at+2:]
		case utf16.DecodeRune(r, code(s[at+6:])) == '\ufffd':
			return loneSurrogate
		default:
			s = s[at+12:]
		}
	}
}

type jsonbWriter struct {
	out       []byte
	trimZeros bool
	expansion int
	problem   Problem
}

func (w *jsonbWriter) document(text []byte) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var root any
	if decoder.Decode(&root) != nil {
		w.problem = notJSON
		return
	}
	w.value(root)
}

func (w *jsonbWriter) value(node any) {
	switch node := node.(type) {
	case map[string]any:
		w.out = append(w.out, '{')
		shortestFirst := func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }
		for i, key := range slices.SortedFunc(maps.Keys(node), shortestFirst) {
			w.separate(i)
			w.string(key)
			w.out = append(w.out, ": "...)
			w.value(node[key])
		}
		w.out = append(w.out, '}')
	case []any:
		w.out = append(w.out, '[')
		for i, element := range node {
			w.separate(i)
			w.value(element)
		}
		w.out = append(w.out, ']')
	case string:
		w.string(node)
	case json.Number:
		w.number([]byte(node))
	case bool:
		w.out = strconv.AppendBool(w.out, node)
	default:
		w.out = append(w.out, "null"...)
	}
}

func (w *jsonbWriter) separate(index int) {
	if index > 0 {
		w.out = append(w.out, ", "...)
	}
}

func (w *jsonbWriter) number(text []byte) {
	var number written
	ok := number.parse(text)
	d := number.decimal(nil, asPoint)
	scale := d.decimals()
	d = d.trimmed()
	if w.trimZeros {
		scale = d.decimals()
	}
	w.expansion += max(max(d.point, 0)+scale-len(text), 0)
	if !ok || scale > maxScale || d.point > maxWholeDigits || w.expansion > maxExpansion {
		w.problem = hugeNumber
		return
	}
	w.out = d.appendText(w.out, scale)
}

func (w *jsonbWriter) string(s string) {
	w.out = append(w.out, '"')
	for i := range len(s) {
		if b := s[i]; b >= ' ' && b != '"' && b != '\\' {
			w.out = append(w.out, b)
		} else if at := strings.IndexByte("\"\\\b\f\n\r\t", b); at >= 0 {
			w.out = append(w.out, '\\', `"\bfnrt`[at])
		} else {
			w.out = fmt.Appendf(w.out, `\u%04x`, b)
		}
	}
	w.out = append(w.out, '"')
}
