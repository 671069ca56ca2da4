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
func (o *opener) nameFields(format string, fields []record.Field) error {
	if len(o.spec.FieldNames) > 0 {
		return fault.New(fault.InvalidSpec, "%s: %s names its own fields, so source.fieldNames does not apply", o.file.Name, format)
	}
	named := make([]string, len(fields))
	for i, field := range fields {
		named[i] = cmp.Or(strings.TrimSpace(field.Name), unnamedField(i))
		o.partial = append(o.partial, field.Partial)
		o.layout.Partial = o.layout.Partial || field.Partial
	}
	o.layout.Format = format
	return o.setFields(named, nil)
}

func (o *opener) openParquet(c content) error {
	in, err := o.seekable(c)
	if err != nil {
		return err
	}
	scanner, err := parquet.Open(in, in.Size())
	if err != nil {
		return err
	}
	o.scanner = byRows{scanner, o.in}
	o.closers = append(o.closers, scanner.Close)
	var fields []record.Field
	for _, name := range scanner.Fields() {
		fields = append(fields, record.Field{Name: name})
	}
	return o.nameFields(Parquet, fields)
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

func (o *opener) openJSONL(c content) error {
	open := func() (io.Reader, error) {
		in, err := o.openText(c)
		if err != nil {
			return nil, err
		}
		return in, skipLines(in, o.skipped())
	}
	fields, err := o.file.jsonFields.get(func() ([]record.Field, error) {
		in, err := open()
		if err != nil {
			return nil, err
		}
		return jsonl.Fields(in, o.skipped()+1)
	})
	if err != nil {
		return err
	}
	in, err := open()
	if err != nil {
		return err
	}
	o.scanner = jsonl.NewScanner(in, o.skipped()+1, fields)
	return o.nameFields(JSONL, fields)
}

func (o *opener) openXML(c content) error {
	open := xml.Document(func() (io.Reader, error) { return o.openDocument(c) })
	records, err := o.file.xmlRecords.get(func() (*xml.Records, error) {
		// A prefix is the document's own choice, so it means nothing here.
		element := o.spec.RecordElement[strings.LastIndexByte(o.spec.RecordElement, ':')+1:]
		return open.Survey(element, func(field string) bool { return o.known[spelling.Fold(field)] })
	})
	if err != nil {
		return err
	}
	in, err := open()
	if err != nil {
		return err
	}
	o.scanner, o.layout.RecordElement = xml.NewScanner(in, records), records.Name()
	return o.nameFields(XML, records.Fields())
}

var declaredEncoding = regexp.MustCompile(`^\s*<\?xml[^>]*encoding\s*=\s*["']([^"']+)`)

// openDocument follows an XML declaration, unless the manifest or a byte-order mark has had its say.
func (o *opener) openDocument(c content) (io.Reader, error) {
	in, err := o.openText(c)
	if err != nil || o.spec.Encoding != "" || o.marked {
		return in, err
	}
	start, _ := in.Peek(256) // an error comes again on the next read
	// Text in which the declaration can be read is not UTF-16, whatever it says.
	if declared := declaredEncoding.FindSubmatch(start); declared != nil && !bytes.HasPrefix(bytes.ToLower(declared[1]), []byte("utf-16")) {
		o.layout.Encoding = string(declared[1])
	}
	return decode(in, o.layout.Encoding)
}
