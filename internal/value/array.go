package value

import (
	"bytes"
	"encoding/json"
)

const maxDimensions = 6

// appendArray turns valid JSON into PostgreSQL's own literal.
// With documents, each element stays JSON; otherwise an inner array is a further dimension.
func appendArray(dst, array []byte, documents bool, dimensions int) []byte {
	var elements []json.RawMessage
	_ = json.Unmarshal(array, &elements) // It is a valid array.
	dst = append(dst, '{')
	for i, raw := range elements {
		if i > 0 {
			dst = append(dst, ',')
		}
		text := string(raw)
		switch {
		case bytes.Equal(raw, []byte("null")):
			dst = append(dst, "NULL"...)
			continue
		case documents:
		case raw[0] == '[' && dimensions > 0: // This allows one dimension too many, for the server to refuse.
			dst = appendArray(dst, raw, false, dimensions-1)
			continue
		case raw[0] == '"':
			_ = json.Unmarshal(raw, &text) // It is a valid string.
		}
		dst = appendQuoted(dst, text)
	}
	return append(dst, '}')
}
