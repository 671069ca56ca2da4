package source

import (
	"bytes"
	"cmp"
	"io"
	"regexp"
	"strings"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/source/jsonl"
	"longshore.dev/longshore/internal/source/parquet"
	"longshore.dev/longshore/internal/source/record"
	"longshore.dev/longshore/internal/source/xml"
	"longshore.dev/longshore/internal/spelling"
)

// nameFields sets the fields of a format whose cells come with their names.
func (r *Reader) nameFields(format string, fields []record.Field) error {
	if len(r.spec.FieldNames) > 0 {
		return fault.New(fault.InvalidSpec, "%s: %s names its own fields, so source.fieldNames does not apply", r.file.Name, format)
	}
	named := make([]string, len(fields))
	for i, field := range fields {
		named[i] = cmp.Or(strings.TrimSpace(field.Name), unnamedField(i))
		r.partial = append(r.partial, field.Partial)
	}
	r.layout.Format = format
	return r.setFields(named, nil)
}

func (r *Reader) openParquet(c content) error {
	in, err := r.seekable(c)
	if err != nil {
		return err
	}
	scanner, err := parquet.Open(in, in.Size())
	if err != nil {
		return err
	}
	r.scanner, r.closers = byRows{scanner, r.in}, append(r.closers, scanner.Close)
	var fields []record.Field
	for _, name := range scanner.Fields() {
		fields = append(fields, record.Field{Name: name})
	}
	return r.nameFields(Parquet, fields)
}

// byRows counts a Parquet file's progress by its rows, since its pages are read ahead, and some twice.
type byRows struct {
	*parquet.Scanner
	in *handle
}

func (s byRows) Scan(b *Block) error {
	err := s.Scanner.Scan(b)
	s.in.read.Store(int64(s.Done() * float64(s.in.of.Size)))
	return err
}

func (r *Reader) openJSONL(c content) error {
	open := func() (io.Reader, error) {
		in, err := r.openText(c)
		if err != nil {
			return nil, err
		}
		return in, skipLines(in, r.skipped())
	}
	fields, err := r.file.jsonFields.get(func() ([]record.Field, error) {
		in, err := open()
		if err != nil {
			return nil, err
		}
		return jsonl.Fields(in, r.skipped()+1)
	})
	if err != nil {
		return err
	}
	in, err := open()
	if err != nil {
		return err
	}
	r.scanner = jsonl.NewScanner(in, r.skipped()+1, fields)
	return r.nameFields(JSONL, fields)
}

func (r *Reader) openXML(c content, expected names) error {
	open := xml.Document(func() (io.Reader, error) { return r.openDocument(c) })
	records, err := r.file.xmlRecords.get(func() (*xml.Records, error) {
		// A prefix is the document's own choice, so it means nothing here.
		element := r.spec.RecordElement[strings.LastIndexByte(r.spec.RecordElement, ':')+1:]
		return open.Survey(element, func(field string) bool { return expected[spelling.Fold(field)] })
	})
	if err != nil {
		return err
	}
	in, err := open()
	if err != nil {
		return err
	}
	r.scanner, r.layout.RecordElement = xml.NewScanner(in, records), records.Name()
	return r.nameFields(XML, records.Fields())
}

var declaredEncoding = regexp.MustCompile(`^\s*<\?xml[^>]*encoding\s*=\s*["']([^"']+)`)

// openDocument follows an XML declaration, unless the manifest or a byte-order mark has had its say.
func (r *Reader) openDocument(c content) (io.Reader, error) {
	in, err := r.openText(c)
	if err != nil || r.spec.Encoding != "" || r.marked {
		return in, err
	}
	start, _ := in.Peek(256) // an error comes again on the next read
	// Text in which the declaration can be read is not UTF-16, whatever it says.
	if declared := declaredEncoding.FindSubmatch(start); declared != nil && !bytes.HasPrefix(bytes.ToLower(declared[1]), []byte("utf-16")) {
		r.layout.Encoding = string(declared[1])
	}
	return decode(in, r.layout.Encoding)
}
