// Package xml reads the elements of one name as records. Attributes and child
// elements are fields; an element that repeats within a record is one field of JSON.
package xml

import (
	"bytes"
	"errors"
	"io"

	"longshore.dev/longshore/internal/source/markup"
	"longshore.dev/longshore/internal/source/record"
)

// decoder steps through the tags of a document, and checks that they match.
type decoder struct {
	tag markup.Tags
	// line is where the tag starts, and nextLine where it ends.
	line, nextLine int64
	// open holds the names of the open elements, end to end; starts, where each begins.
	open   []byte
	starts []int
	// used is the size of the current record so far.
	used int
	// passed counts the elements that seek has passed over.
	passed int64
	// apart holds the names that keep their prefix, since some element has them under two.
	apart map[string]bool
	name  []byte
}

// newDecoder starts at the top of a document in UTF-8.
func newDecoder(in io.Reader, apart map[string]bool) *decoder {
	return &decoder{tag: markup.Tags{Window: record.Window{In: in}}, nextLine: 1, apart: apart}
}

func (d *decoder) malformed(how string) error {
	return record.Refuse(d.line, "this is not well-formed XML: %s", how)
}

// next moves to the next tag, or returns io.EOF after a whole document.
func (d *decoder) next() error {
	t := &d.tag
	if err := t.Next(); err != nil {
		switch {
		case !errors.Is(err, io.EOF):
		case len(d.starts) > 0:
			err = io.ErrUnexpectedEOF
		default:
			return err
		}
		return &record.UnreadableError{Line: d.nextLine, Cause: err}
	}
	if err := record.CheckUTF8(t.Raw, d.nextLine); err != nil {
		return err
	}
	if d.line == 0 {
		if err := checkProlog(t.Before); err != nil {
			return err
		}
	}
	d.line = d.nextLine + record.LineBreaks(t.Before)
	d.nextLine = d.line + record.LineBreaks(t.Raw[len(t.Before):])
	switch d.used += len(t.Raw); {
	case d.used > record.MaxBytes:
		return record.TooLong(d.line)
	case len(t.Name) == 0 || t.Name[0] < 'A' || bytes.IndexByte(t.Name, '<') >= 0:
		return d.malformed("a < in text must be written &lt;")
	case t.Start && len(d.starts) == record.MaxDepth:
		return record.Refuse(d.line, "elements are nested deeper than the limit of %d", record.MaxDepth)
	case t.Start && !t.End:
		d.starts, d.open = append(d.starts, len(d.open)), append(d.open, t.Name...)
	case !t.Start:
		last := len(d.starts) - 1
		if last < 0 || !bytes.Equal(d.open[d.starts[last]:], t.Name) {
			return d.malformed("an end tag does not match its start tag")
		}
		d.starts, d.open = d.starts[:last], d.open[:d.starts[last]]
	}
	return nil
}

// seek moves to the start of the next element of a name, or of any name if that is empty.
func (d *decoder) seek(name string) error {
	for {
		d.used = 0
		if err := d.next(); err != nil || d.tag.Opens(name) || name == "" {
			return err
		}
		if d.tag.Start {
			d.passed++
		}
	}
}

// label is what an element or, with the mark @, an attribute is called. It is good until the next call.
func (d *decoder) label(mark string, prefix, name []byte) []byte {
	if d.name = append(append(d.name[:0], mark...), name...); len(prefix) > 0 && d.apart[string(d.name)] {
		d.name = append(append(append(d.name[:len(mark)], prefix...), '_'), name...)
	}
	return d.name
}

// eachAttribute visits the attributes that are data rather than about the document, each as @name.
func (d *decoder) eachAttribute(visit func(prefix, name, raw []byte) error) error {
	a := d.tag.Attributes()
	for a.Next() {
		prefix, name := string(a.Prefix), string(a.Name)
		if prefix == "xmlns" || prefix == "xsi" || name == "xmlns" || prefix != "" && name == "nil" || prefix == "xml" && name == "space" {
			continue
		}
		if err := visit(a.Prefix, d.label("@", a.Prefix, a.Name), a.Value); err != nil {
			return err
		}
	}
	if !a.Complete() {
		return d.malformed(`an attribute is not name="value"`)
	}
	return nil
}
