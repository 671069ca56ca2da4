package work

import "longshore.dev/longshore/internal/load/row"

// DigestSize is the length of a row's Digest and of its Content.
const DigestSize = 16

// AppendApplied adds an entry to a page of what changesOnly has applied. nil content is for a removed row.
// In the ledger an entry is a key and a digest, each as row.AppendField writes it. A removed row has a zero digest.
func AppendApplied(page, key, content []byte) []byte {
	if content == nil {
		content = make([]byte, DigestSize)
	}
	return row.AppendField(row.AppendField(page, key), content)
}
