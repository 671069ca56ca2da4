package database

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"io"
	"os"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/source/database/orderby"
	"longshore.dev/longshore/internal/spool"
)

// sortMemory is how much of the rows is held before they go to the scratch disk.
const sortMemory = 16 << 20

// breakTies makes a query's own order a total one, by sorting on each of its columns that the server can sort.
func breakTies(ctx context.Context, copyRows Copy, clause *orderby.Clause) (string, error) {
	header := func(columns ...int) ([]byte, error) {
		var csv bytes.Buffer
		err := copyRows(ctx, "SELECT * FROM "+subquery(clause.Then(columns...))+" LIMIT 0", &csv)
		return csv.Bytes(), err
	}
	csv, err := header()
	if err != nil {
		return "", err
	}
	_, fields, err := NewScanner(bytes.NewReader(csv))
	if err != nil {
		return "", err
	}
	all := make([]int, len(fields))
	for i := range all {
		all[i] = i + 1
	}
	if _, err := header(all...); err == nil {
		return clause.Then(all...), nil
	}
	var sortable []int
	for _, column := range all {
		_, err := header(column)
		if err == nil {
			sortable = append(sortable, column)
		} else if ctx.Err() != nil || fault.Of(err).Passing {
			return "", err
		}
	}
	return clause.Then(sortable...), nil
}

// sort puts the file's rows in order. A table that is stored by its numeric key arrives in that order.
func (r Request) sort(ctx context.Context, file *os.File) error {
	sorted, err := isSorted(file)
	if err != nil || sorted {
		return err
	}
	known, err := r.isKnown(ctx, file)
	if err != nil || known {
		return err
	}
	sorter := spool.NewSorter(r.Scratch, sortMemory)
	defer sorter.Close()
	writer := sorter.Writer()
	var key, size []byte
	headerSize, err := eachRow(file, func(row []byte) error {
		key = appendSortKey(key[:0], row)
		size = binary.AppendUvarint(size[:0], uint64(len(row)))
		if err := writer.Add(key, size); err != nil {
			return err
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	if err := writer.Close(); err != nil {
		return err
	}
	return writeSorted(ctx, io.NewOffsetWriter(file, headerSize), sorter.Read())
}

func writeSorted(ctx context.Context, out io.Writer, rows *spool.Cursor) error {
	buffered := bufio.NewWriterSize(out, bufferSize)
	for rows.Next() {
		size, _ := binary.Uvarint(rows.Value)
		if _, err := buffered.Write(rows.Key[len(rows.Key)-int(size):]); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	return buffered.Flush()
}

func isSorted(file *os.File) (bool, error) {
	sorted := true
	var last, key []byte
	_, err := eachRow(file, func(row []byte) error {
		key = appendSortKey(key[:0], row)
		if bytes.Compare(last, key) > 0 {
			sorted = false
			return io.EOF
		}
		last, key = key, last
		return nil
	})
	return sorted, err
}

func (r Request) isKnown(ctx context.Context, file *os.File) (bool, error) {
	if r.Known == nil {
		return false, nil
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, fromStart(file)); err != nil {
		return false, err
	}
	return r.Known(ctx, hex.EncodeToString(hash.Sum(nil)))
}

// appendSortKey orders rows by the whole numbers that they start with, and then byte by byte. The key ends with the row.
// The ledger's positions depend on this order: a change to it would make finished loads look new.
func appendSortKey(key, row []byte) []byte {
	const mostDigits = 40
	digits := 0
	for i, c := range row {
		if '0' <= c && c <= '9' && digits < mostDigits {
			digits++
			continue
		}
		if digits == 0 || c != ',' && c != '\n' {
			break
		}
		key = append(key, byte(digits))
		key = append(key, row[i-digits:i]...)
		digits = 0
	}
	key = append(key, 0)
	return append(key, row...)
}
