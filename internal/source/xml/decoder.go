// Package xml reads the elements of one name as records. Attributes and child
// elements are fields, and a field that a record has more than once is a JSON array.
package xml

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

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
	// outside, in a survey, holds the names of those elements and their attributes.
	outside map[string]bool
	// apart holds the names that keep their prefix, since some element has them in two namespaces.
	apart map[string]bool
	name  []byte
	// scope is nil unless namespaces are followed, which only a survey needs.
	scope *scope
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
	if t.Start && d.scope != nil {
		d.scope.enter(t, len(d.starts))
	}
	d.used += len(t.Raw)
	switch {
	case d.used > record.MaxBytes:
		return record.TooLong(d.line)
	case len(t.Name) == 0 || t.Name[0] < 'A' || bytes.IndexByte(t.Name, '<') >= 0:
		return d.malformed("a < in text must be written &lt;")
	case t.Start && len(d.starts) == record.MaxDepth:
		return record.Refuse(d.line, "elements are nested deeper than the limit of %d", record.MaxDepth)
	case t.Start && !t.End:
		d.starts = append(d.starts, len(d.open))
		d.open = append(d.open, t.Name...)
	case !t.Start:
		last := len(d.starts) - 1
		if last < 0 || !bytes.Equal(d.open[d.starts[last]:], t.Name) {
			return d.malformed("an end tag does not match its start tag")
		}
		d.starts, d.open = d.starts[:last], d.open[:d.starts[last]]
	}
	return nil
}

// path is the name of the records' element, after those of the ancestors that it must have.
type path []string

func parsePath(text string) (p path) {
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '/' }) {
		// A prefix is the document's own choice, so it means nothing here.
		p = append(p, name[strings.LastIndexByte(name, ':')+1:])
	}
	return p
}

func (p path) element() string { return p[len(p)-1] }

// opens reports whether the tag starts an element at a path.
func (d *decoder) opens(p path) bool {
	if !d.tag.Opens(p.element()) {
		return false
	}
	depth, end := len(d.starts), len(d.open)
	if !d.tag.End { // It is open itself.
		depth--
		end = d.starts[depth]
	}
	for _, name := range slices.Backward(p[:len(p)-1]) {
		depth--
		if depth < 0 || string(d.open[d.starts[depth]:end]) != name {
			return false
		}
		end = d.starts[depth]
	}
	return true
}

// seek moves to the start of the next element at a path.
func (d *decoder) seek(p path) error {
	for {
		d.used = 0
		if err := d.next(); err != nil || d.opens(p) {
			return err
		}
		if d.tag.Start {
			d.passed++
			d.noteOutside()
		}
	}
}

func (d *decoder) noteOutside() {
	if d.outside == nil || len(d.outside) > record.MaxFields {
		return
	}
	d.outside[string(d.tag.Name)] = true
	for a := d.tag.Attributes(); a.Next(); {
		d.outside[string(a.Name)] = true
	}
}

// label is what an element or, with the mark @, an attribute is called. It is good until the next call.
func (d *decoder) label(mark string, prefix, name []byte) []byte {
	d.name = append(append(d.name[:0], mark...), name...)
	if len(prefix) > 0 && d.apart[string(d.name)] {
		d.name = append(append(append(d.name[:len(mark)], prefix...), '_'), name...)
	}
	return d.name
}

// eachAttribute visits the attributes that are data rather than about the document, each as @name.
func (d *decoder) eachAttribute(visit func(prefix, name, raw []byte) error) error {
	a := d.tag.Attributes()
	for a.Next() {
		prefix, name := string(a.Prefix), string(a.Name)
		if prefix == "xmlns" || prefix == "xsi" || name == "xmlns" || prefix != "" && name == "nil" || prefix == "xml" &&
			name == "space" {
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
