package xml

import (
	"bytes"
	"errors"
	"io"

	"longshore.dev/longshore/internal/source/markup"
	"longshore.dev/longshore/internal/source/record"
)

// Scanner reads the records of a document.
type Scanner struct {
	decoder *decoder
	shape   *Shape
	width   int
	// nodes and text hold the current record.
	nodes []node
	text  []byte
	fault string
	// pending is a stack of the text of the elements that are still open.
	pending []byte
}

// node is an element or an attribute. Its descendants follow it, up to end.
type node struct {
	shape    *Shape
	from, to int
	end      int
}

// NewScanner reads the records that Survey has found in the same document.
func NewScanner(in io.Reader, records *Records) *Scanner {
	return &Scanner{decoder: newDecoder(in, records.apart), shape: records.Shape, width: len(records.Fields())}
}

func blank(text []byte) bool {
	for _, c := range text {
		if c > ' ' {
			return false
		}
	}
	return true
}

// Scan implements record.Scanner.
func (s *Scanner) Scan(b *record.Block) error {
	for !b.Full() {
		err := s.decoder.seek(s.shape.name)
		if errors.Is(err, io.EOF) && b.Len() > 0 {
			return nil
		} else if err != nil {
			return err
		}
		line := s.decoder.line
		s.nodes, s.text, s.fault = s.nodes[:0], s.text[:0], ""
		if err := s.read(s.shape); err != nil {
			return err
		}
		s.fill(b, b.OpenAbsent(s.width), 0)
		b.Close(line, s.fault)
	}
	return nil
}

var errChanged = errors.New("the document is not as it was a moment ago")

// read adds the element that has just started to the nodes.
func (s *Scanner) read(shape *Shape) error {
	if shape == nil {
		return errChanged
	}
	d, at, pending := s.decoder, len(s.nodes), len(s.pending)
	s.nodes = append(s.nodes, node{shape: shape})
	err := d.eachAttribute(func(_, name, value []byte) error {
		n := node{shape: shape.byName[string(name)], from: len(s.text), end: len(s.nodes) + 1}
		if n.shape == nil {
			return errChanged
		}
		s.text = s.appendText(s.text, value, markup.Attribute)
		n.to = len(s.text)
		s.nodes = append(s.nodes, n)
		return nil
	})
	nested := false
	for ended := d.tag.End; err == nil && !ended; {
		if err := d.next(); err != nil {
			return err
		}
		s.pending = s.appendText(s.pending, d.tag.Before, markup.Content)
		if ended = !d.tag.Start; !ended {
			nested, err = true, s.read(shape.byName[string(d.label("", d.tag.Prefix, d.tag.Name))])
		}
	}
	n, text := &s.nodes[at], s.pending[pending:]
	if blank(text) && (nested || bytes.ContainsRune(text, '\n')) {
		text = nil // indentation
	}
	n.from, n.to, n.end = len(s.text), len(s.text)+len(text), len(s.nodes)
	s.text, s.pending = append(s.text, text...), s.pending[:pending]
	return err
}

func (s *Scanner) appendText(dst, raw []byte, in markup.Context) []byte {
	dst, ok := markup.AppendText(dst, raw, in)
	if !ok {
		s.fault = "has an & that is not a standard entity: write it as &amp;"
	}
	return dst
}

// fill puts a node and its descendants into their cells.
func (s *Scanner) fill(b *record.Block, cells []record.Span, at int) {
	n := s.nodes[at]
	if start := len(b.Text); n.shape.field > 0 && n.to > n.from {
		b.Text = append(b.Text, s.text[n.from:n.to]...)
		cells[n.shape.field-1] = b.Since(start, record.Text)
	} else if n.shape.field > 0 {
		cells[n.shape.field-1] = record.Span{}
	}
	if at > 0 && n.end == at+1 && n.to == n.from {
		empty(cells, n.shape)
	}
	for child := at + 1; child < n.end; child = s.nodes[child].end {
		shape := s.nodes[child].shape
		if !shape.repeats {
			s.fill(b, cells, child)
		} else if start := len(b.Text); cells[shape.field-1].Kind == record.Absent {
			b.Text = s.appendList(b.Text, child, n.end)
			cells[shape.field-1] = b.Since(start, record.Canonical)
		}
	}
}

// empty makes NULL of all that an empty element could have held.
func empty(cells []record.Span, shape *Shape) {
	for _, child := range shape.children {
		if child.field > 0 {
			cells[child.field-1] = record.Span{}
		}
		empty(cells, child)
	}
}

// appendList spells a node and its later namesakes as a JSON array.
func (s *Scanner) appendList(dst []byte, first, end int) []byte {
	separator := byte('[')
	for at := first; at < end; at = s.nodes[at].end {
		if s.nodes[at].shape == s.nodes[first].shape {
			dst, separator = s.appendJSON(append(dst, separator), at), ','
		}
	}
	return append(dst, ']')
}

// appendJSON spells a node as a string, as null if it is empty or, if its kind has children, as an object.
func (s *Scanner) appendJSON(dst []byte, at int) []byte {
	n := s.nodes[at]
	if len(n.shape.children) == 0 {
		if n.to == n.from {
			return append(dst, "null"...)
		}
		return record.AppendJSONString(dst, s.text[n.from:n.to])
	}
	dst = append(dst, '{')
	if n.to > n.from {
		dst = append(record.AppendJSONString(append(dst, `"#text":`...), s.text[n.from:n.to]), ',')
	}
	listed := map[*Shape]bool{}
	for child := at + 1; child < n.end; child = s.nodes[child].end {
		shape := s.nodes[child].shape
		if listed[shape] {
			continue
		}
		dst = append(record.AppendJSONString(dst, []byte(shape.name)), ':')
		if listed[shape] = true; shape.repeats {
			dst = s.appendList(dst, child, n.end)
		} else {
			dst = s.appendJSON(dst, child)
		}
		dst = append(dst, ',')
	}
	return append(bytes.TrimSuffix(dst, []byte(",")), '}')
}
