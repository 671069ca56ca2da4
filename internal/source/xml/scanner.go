package xml

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"longshore.dev/longshore/internal/source/enclosing"
	"longshore.dev/longshore/internal/source/markup"
	"longshore.dev/longshore/internal/source/record"
)

const badEntity = "has an & that is not a standard entity: write it as &amp;"

// Scanner reads the records of a document.
type Scanner struct {
	decoder *decoder
	records *Records
	around  enclosing.Cursor
	// nodes and text hold the current outermost record. It and the records in it are queued, in the order of their start tags.
	nodes  []node
	text   []byte
	queued []queuedRecord
	given  int
	// pending is a stack of the text of the elements that are still open.
	pending []byte
	// byField lists, for each field, the nodes that the record being added has of it.
	byField [][]int
	// inRepeat marks those of its fields that lie in an element which it has more than once.
	inRepeat []bool
}

// node is an element or an attribute. Its descendants follow it, up to end.
type node struct {
	shape    *shape
	from, to int
	end      int
}

type queuedRecord struct {
	node  int
	line  int64
	fault string
}

// NewScanner reads the records that Survey has found in the same document.
func NewScanner(in io.Reader, records *Records) *Scanner {
	return &Scanner{
		decoder:  newDecoder(in, records.apart),
		records:  records,
		around:   records.around.Cursor(),
		inRepeat: make([]bool, len(records.own)),
		byField:  make([][]int, len(records.own)),
	}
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
		if s.given == len(s.queued) {
			err := s.readOutermost()
			if errors.Is(err, io.EOF) && b.Len() > 0 {
				return nil
			} else if err != nil {
				return err
			}
		}
		next := s.queued[s.given]
		s.given++
		s.fill(b, next.node)
		b.Close(next.line, cmp.Or(next.fault, s.around.Next(b)))
	}
	return nil
}

func (s *Scanner) readOutermost() error {
	if err := s.decoder.seek(s.records.path); err != nil {
		return err
	}
	s.nodes, s.text, s.queued = s.nodes[:0], s.text[:0], s.queued[:0]
	s.given = 0
	return s.readRecord()
}

func (s *Scanner) readRecord() error {
	s.queued = append(s.queued, queuedRecord{node: len(s.nodes), line: s.decoder.line})
	return s.read(s.records.shape, len(s.queued)-1)
}

var errChanged = errors.New("the document is not as it was a moment ago")

// read adds the element that has just started to the nodes. owner is its record's place in the queue.
func (s *Scanner) read(of *shape, owner int) error {
	if of == nil {
		return errChanged
	}
	d, at, pending := s.decoder, len(s.nodes), len(s.pending)
	s.nodes = append(s.nodes, node{shape: of})
	err := d.eachAttribute(func(_, name, value []byte) error {
		n := node{shape: of.byName[string(name)], from: len(s.text), end: len(s.nodes) + 1}
		if n.shape == nil {
			return errChanged
		}
		s.text = s.appendText(s.text, value, markup.Attribute, owner)
		n.to = len(s.text)
		s.nodes = append(s.nodes, n)
		return nil
	})
	nested := false
	for open := !d.tag.End; err == nil && open; {
		if err := d.next(); err != nil {
			return err
		}
		s.pending = s.appendText(s.pending, d.tag.Before, markup.Content, owner)
		open = d.tag.Start
		nested = nested || open
		if s.records.nests && d.tag.Opens(s.records.Name()) {
			err = s.readRecord()
		} else if open {
			err = s.read(of.byName[string(d.label("", d.tag.Prefix, d.tag.Name))], owner)
		}
	}
	n, text := &s.nodes[at], s.pending[pending:]
	if blank(text) && (nested || bytes.ContainsRune(text, '\n')) {
		text = nil // indentation
	}
	n.from, n.to, n.end = len(s.text), len(s.text)+len(text), len(s.nodes)
	s.text = append(s.text, text...)
	s.pending = s.pending[:pending]
	return err
}

func (s *Scanner) appendText(dst, raw []byte, in markup.Context, owner int) []byte {
	dst, ok := markup.AppendText(dst, raw, in)
	if !ok {
		s.queued[owner].fault = badEntity
	}
	return dst
}

// fill adds the cells of the record at a node.
func (s *Scanner) fill(b *record.Block, at int) {
	cells := b.OpenAbsent(len(s.byField))
	clear(s.inRepeat)
	s.gather(cells, at, false)
	for field, nodes := range s.byField {
		if len(nodes) == 0 {
			continue
		}
		s.byField[field] = nodes[:0]
		first, start := s.nodes[nodes[0]], len(b.Text)
		text := s.text[first.from:first.to]
		// An element that is wanted as a list may hold one already, written as JSON or as an array.
		isWhole := !first.shape.list || first.end == nodes[0]+1 && (len(text) == 0 || text[0] == '[' || text[0] == '{')
		switch {
		case len(nodes) > 1 || s.inRepeat[field] || !isWhole:
			b.Text = s.appendList(b.Text, nodes, first.shape.list)
			cells[field] = b.Since(start, record.Canonical)
		case len(text) > 0:
			cells[field] = b.Add(text, record.Text)
		default:
			cells[field] = record.Span{}
		}
	}
}

// gather sorts a node and its descendants by field.
func (s *Scanner) gather(cells []record.Span, at int, inRepeat bool) {
	n := s.nodes[at]
	if field := n.shape.field - 1; field >= 0 {
		s.byField[field] = append(s.byField[field], at)
		s.inRepeat[field] = s.inRepeat[field] || inRepeat
	}
	if n.shape.list {
		return
	}
	if n.shape != s.records.shape && n.end == at+1 && n.to == n.from {
		empty(cells, n.shape)
	}
	var counts map[*shape]int
	for child := at + 1; child < n.end; child = s.nodes[child].end {
		if of := s.nodes[child].shape; of.repeats && len(of.children) > 0 && !of.list {
			if counts == nil {
				counts = map[*shape]int{}
			}
			counts[of]++
		}
	}
	for child := at + 1; child < n.end; child = s.nodes[child].end {
		if of := s.nodes[child].shape; of != s.records.shape {
			s.gather(cells, child, inRepeat || counts[of] > 1)
		}
	}
}

// empty makes NULL of all that an empty element could have held.
func empty(cells []record.Span, of *shape) {
	for _, child := range of.children {
		if child.field > 0 {
			cells[child.field-1] = record.Span{}
		}
		empty(cells, child)
	}
}

// appendList spells nodes as a JSON array: whole, or only their own texts.
func (s *Scanner) appendList(dst []byte, nodes []int, whole bool) []byte {
	separator := byte('[')
	for _, at := range nodes {
		dst = append(dst, separator)
		separator = ','
		switch n := s.nodes[at]; {
		case whole && n.end > at+1:
			dst = s.appendObject(dst, at)
		case n.to > n.from:
			dst = record.AppendJSONString(dst, s.text[n.from:n.to])
		default:
			dst = append(dst, "null"...)
		}
	}
	return append(dst, ']')
}

// appendObject spells a node that has attributes or children.
func (s *Scanner) appendObject(dst []byte, at int) []byte {
	n := s.nodes[at]
	dst = append(dst, '{')
	if n.to > n.from {
		dst = append(record.AppendJSONString(append(dst, `"#text":`...), s.text[n.from:n.to]), ',')
	}
	var order []*shape
	children := map[*shape][]int{}
	for child := at + 1; child < n.end; child = s.nodes[child].end {
		of := s.nodes[child].shape
		if children[of] == nil && of != s.records.shape {
			order = append(order, of)
		}
		children[of] = append(children[of], child)
	}
	for _, of := range order {
		dst = append(record.AppendJSONString(dst, []byte(of.name)), ':')
		start := len(dst)
		dst = s.appendList(dst, children[of], true)
		if len(children[of]) == 1 && !of.list {
			dst = append(dst[:start], dst[start+1:len(dst)-1]...) // One child needs no brackets.
		}
		dst = append(dst, ',')
	}
	return append(bytes.TrimSuffix(dst, []byte(",")), '}')
}
