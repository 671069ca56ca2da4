package xml

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"longshore.dev/longshore/internal/source/markup"
	"longshore.dev/longshore/internal/source/record"
)

// headBytes is how much of a document the record element is first judged from.
const headBytes = 512 << 10

// Records is what a document's records hold.
type Records struct {
	*Shape
	apart map[string]bool
	// strays says that other elements come between or after them.
	strays bool
}

// Document starts another pass over a document, in UTF-8.
type Document func() (io.Reader, error)

// Survey describes the elements of a name. With none, it takes those with the most known fields.
func (open Document) Survey(name string, known func(field string) bool) (*Records, error) {
	if name != "" {
		return open.survey(name, nil)
	}
	in, err := open()
	if err == nil {
		name, err = recordElement(io.LimitReader(in, headBytes), known)
	}
	if err != nil {
		return nil, err
	}
	records, err := open.survey(name, nil)
	if err != nil || !records.strays {
		return records, err
	}
	// The strays may lie past the head, and be the real records or a second kind.
	if in, err = open(); err == nil {
		name, err = recordElement(in, known)
	}
	if err != nil || name == records.name {
		return records, err
	}
	return open.survey(name, nil)
}

func (open Document) survey(name string, apart map[string]bool) (*Records, error) {
	in, err := open()
	if err != nil {
		return nil, err
	}
	s, shape := newSurveyor(in, apart), &Shape{name: name}
	for err = s.seek(name); err == nil; err = s.seek(name) {
		if s.elements == 0 {
			s.passed = 0
		}
		shape.parents++
		if err := s.element(shape); err != nil {
			return nil, err
		}
	}
	switch {
	case !errors.Is(err, io.EOF):
		return nil, err
	case s.elements == 0:
		return nil, fmt.Errorf("there is no element <%s>: check source.recordElement", name)
	case len(s.clashes) > 0:
		return open.survey(name, s.clashes)
	}
	shape.number()
	return &Records{Shape: shape, apart: apart, strays: s.passed > 0}, nil
}

type surveyor struct {
	*decoder
	// clashes holds the names that one element has in two namespaces.
	clashes map[string]bool
	// unlimited lifts the limit on a record's size, for a whole document.
	unlimited bool

	shapes   int
	elements int64
	text     []byte
}

func newSurveyor(in io.Reader, apart map[string]bool) *surveyor {
	s := &surveyor{decoder: newDecoder(in, apart), clashes: map[string]bool{}}
	s.scope = new(scope)
	return s
}

func (s *surveyor) child(of *Shape, prefix, name []byte, parent int64) (*Shape, error) {
	child, known := of.byName[string(name)]
	if !known {
		if s.shapes++; s.shapes > record.MaxFields {
			return nil, record.TooWide(s.line)
		}
		if child = (&Shape{name: string(name)}); of.byName == nil {
			of.byName = map[string]*Shape{}
		}
		of.byName[child.name], of.children = child, append(of.children, child)
	}
	same := true
	if !known || child.prefix != string(prefix) {
		was := child.namespace
		child.prefix = string(prefix)
		child.namespace = s.scope.namespace(child.prefix)
		same = child.namespace == was && name[0] != '@' // An element never has one attribute twice.
	}
	switch {
	case child.parent != parent:
		child.parents++
	case same, s.apart != nil: // A name that still clashes, as g_title with g:title, keeps both values.
		child.repeats = true
	default:
		s.clashes[child.name] = true
	}
	child.parent = parent
	return child, nil
}

// element adds the element that has just started to a shape.
func (s *surveyor) element(shape *Shape) error {
	if s.elements++; s.unlimited {
		s.used = 0
	}
	number := s.elements
	err := s.eachAttribute(func(prefix, name, _ []byte) error {
		_, err := s.child(shape, prefix, name, number)
		return err
	})
	for ended := s.tag.End; err == nil && !ended; {
		if err := s.next(); err != nil {
			return err
		}
		if !shape.hasText && !blank(s.tag.Before) {
			s.text, _ = markup.AppendText(s.text[:0], s.tag.Before, markup.Content)
			shape.hasText = !blank(s.text)
		}
		if ended = !s.tag.Start; !ended {
			var child *Shape
			if child, err = s.child(shape, s.tag.Prefix, s.label("", s.tag.Prefix, s.tag.Name), number); err == nil {
				err = s.element(child)
			}
		}
	}
	return err
}

// recordElement judges which element is the record, from a document or its start:
// the one with the most known fields, else the outermost that repeats.
func recordElement(in io.Reader, known func(field string) bool) (string, error) {
	head := newSurveyor(in, nil)
	err := head.seek("")
	if errors.Is(err, io.EOF) {
		return "", record.Refuse(1, "there is no XML element: check source.format")
	} else if err != nil {
		return "", err
	}
	root := &Shape{name: string(head.tag.Name)}
	// The head may well end in mid-element. Survey reports the faults that are real.
	head.unlimited = true
	_ = head.element(root)

	best, bestScore := root, []int(nil)
	// rival is another element, as deep as the best, with as many known fields. Its records would be lost unseen.
	var rival *Shape
	for level := []*Shape{root}; len(level) > 0; {
		var below []*Shape
		for _, shape := range level {
			if len(shape.children) == 0 && !shape.repeats {
				continue
			}
			if score := shape.score(known, shape == root); slices.Compare(score, bestScore) > 0 {
				best, bestScore, rival = shape, score, nil
			}
			below = append(below, shape.children...)
		}
		if slices.Contains(level, best) && bestScore != nil && bestScore[0] > 0 {
			for _, shape := range level {
				if shape.name != best.name && len(shape.children) > 0 && shape.score(known, false)[0] == bestScore[0] {
					rival = shape
				}
			}
		}
		level = below
	}
	if rival != nil {
		return "", record.Refuse(0, "both <%s> and <%s> could be the records: set source.recordElement", best.name, rival.name)
	}
	return best.name, nil
}

func (s *Shape) score(known func(string) bool, root bool) []int {
	score := make([]int, 3)
	s.walk("", func(name string, field *Shape) {
		if known(name) && (field == s || !field.repeats) {
			score[0]++
		}
	})
	if s.repeats {
		score[1] = 1
	}
	if !root {
		score[2] = 1
	}
	return score
}
