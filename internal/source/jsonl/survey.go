package jsonl

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"longshore.dev/longshore/internal/source/enclosing"
	"longshore.dev/longshore/internal/source/record"
)

// headBytes is how much of a text is enough to show that its records are at the top.
const headBytes = 512 << 10

// Text is a file in UTF-8.
type Text struct {
	// Open starts another pass over it, at FirstLine.
	Open      func() (io.Reader, error)
	FirstLine int64
}

// Records is what a text's records hold.
type Records struct {
	// Continues says that the text is a page of an API's answer, and names another.
	Continues bool

	path   path
	own    []record.Field
	around *enclosing.Values
}

// Path is the keys that lead to the records. It is empty if they are at the top.
func (r *Records) Path() string { return strings.TrimPrefix(r.path.keys, ".") }

// Fields are every key that the records have, in order of appearance, followed by Enclosing.
func (r *Records) Fields() []record.Field { return slices.Concat(r.own, r.Enclosing()) }

// Enclosing are the expected fields that the objects around the records supply.
func (r *Records) Enclosing() []record.Field { return r.around.Fields() }

// Survey describes the records at a path. With none, it looks for them.
func (t Text) Survey(recordPath string, hints record.Hints) (*Records, error) {
	records := &Records{path: parsePath(recordPath)}
	if recordPath == "" {
		var err error
		if records.path.keys, err = t.choosePath(hints); err != nil {
			return nil, err
		}
	}
	p := newParser(nil)
	f := &finder{path: records.path, names: map[string]bool{}}
	var last int64
	f.yield = func(object []byte, line int64) bool {
		p.learn(object)
		last = line
		return len(p.names) <= record.MaxFields
	}
	switch err := t.find(f); {
	case errors.Is(err, errStopped):
		return nil, record.TooWide(last)
	case err != nil:
		return nil, err
	case len(p.names) == 0 && p.malformed:
		return nil, record.Refuse(t.FirstLine, "no record is a JSON object: check source.format and source.recordPath")
	}
	for i, name := range p.names {
		records.own = append(records.own, record.Field{Name: name, Partial: p.partial[i]})
	}
	records.Continues = f.continues
	around := enclosing.NewCollector(hints.Expected, records.own)
	needed := false
	for name := range f.names {
		needed = needed || around.Wants([]byte(name))
	}
	if !needed || len(records.own) == 0 {
		return records, nil
	}
	err := t.find(&finder{path: records.path, around: around, yield: func([]byte, int64) bool { return true }})
	records.around = around.Values()
	return records, err
}

// find makes one pass.
func (t Text) find(f *finder) error {
	in, err := t.Open()
	if err != nil {
		return err
	}
	if f.path == (path{}) {
		return newLines(in, t.FirstLine).each(f.yield)
	}
	return f.run(&walker{window: record.Window{In: in}, line: t.FirstLine})
}

// choosePath takes the array whose objects have more known keys than the top has. It never
// takes one under a key that the manifest names or ignores, since that key is a field.
func (t Text) choosePath(hints record.Hints) (string, error) {
	in, err := t.Open()
	if err != nil {
		return "", err
	}
	head, err := io.ReadAll(io.LimitReader(in, headBytes))
	if err != nil || !bytes.Contains(head, []byte("[")) {
		return "", err
	}
	s := surveyPaths(bytes.NewReader(head), hints)
	keys, err := s.best()
	if len(head) < headBytes || keys == "" && err == nil && s.objects > 1 {
		return keys, err
	}
	if in, err = t.Open(); err != nil {
		return "", err
	}
	return surveyPaths(in, hints).best()
}

type pathSurvey struct {
	*walker
	hints record.Hints
	// places are by their keys. The top's are empty.
	places map[string]*place
	// objects counts those at the top.
	objects int
}

type place struct {
	// below holds what each key that is not a field leads to. known holds the others that are expected.
	below map[string]string
	known map[string]bool
	// An array that holds plain values is no place for records.
	isArray, hasPlain bool
}

func surveyPaths(in io.Reader, hints record.Hints) *pathSurvey {
	s := &pathSurvey{walker: &walker{window: record.Window{In: in}}, hints: hints, places: map[string]*place{}}
	s.place("")
	// The head may well end in mid-value. The next pass reports the faults that are real.
	_ = s.values(func() error { return s.value("") })
	return s
}

func (s *pathSurvey) place(keys string) *place {
	p := s.places[keys]
	if p == nil {
		p = &place{below: map[string]string{}, known: map[string]bool{}}
		s.places[keys] = p
	}
	return p
}

func (s *pathSurvey) value(keys string) error {
	c, err := s.peek()
	if err != nil || len(s.places) > record.MaxFields {
		return cmp.Or(err, errStopped)
	}
	p := s.place(keys)
	switch c {
	case '[':
		p.isArray = true
		return s.elements(func() error { return s.value(keys) })
	case '{':
		if keys == "" {
			s.objects++
		}
		return s.members(func(key []byte) error { return s.value(s.lead(p, keys, key)) })
	}
	p.hasPlain = p.hasPlain || c != 'n'
	_, _, err = s.take()
	return err
}

// lead returns where a key of an object leads.
func (s *pathSurvey) lead(p *place, keys string, key []byte) string {
	if keys == elsewhere || !utf8.Valid(key) {
		return elsewhere
	}
	if below, seen := p.below[string(key)]; seen {
		return below
	}
	name := string(key)
	below := keys + "." + name
	if s.hints.Known(name) {
		p.known[name] = true
	}
	// Below the top, ignoreFields is about the records' fields, which are not known yet.
	if s.hints.Known(name) || keys == "" && s.hints.Ignored(name) {
		below = elsewhere
	}
	if len(p.below) < record.MaxFields {
		p.below[name] = below
	}
	return below
}

func (s *pathSurvey) best() (string, error) {
	var arrays []string
	for _, keys := range slices.Sorted(maps.Keys(s.places)) { // An array comes before those inside it.
		if p := s.places[keys]; p.isArray && !p.hasPlain && keys != "" && keys != elsewhere {
			arrays = append(arrays, keys)
		}
	}
	best, rival := "", ""
	for _, keys := range arrays {
		switch known, most := len(s.places[keys].known), len(s.places[best].known); {
		case known > most:
			best, rival = keys, ""
		case known == most && known > 0 && !strings.HasPrefix(keys, best+"."):
			rival = keys
		}
	}
	if rival != "" {
		return "", record.Refuse(0, "both %s and %s could hold the records: set source.recordPath", best[1:], rival[1:])
	}
	// An envelope around one array is plain even if that is empty, or has no known key.
	if best == "" && len(s.places[""].known) == 0 && !s.places[""].isArray && s.objects == 1 && len(arrays) == 1 {
		return arrays[0], nil
	}
	return best, nil
}
