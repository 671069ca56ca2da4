package xml

import (
	"errors"
	"io"

	"longshore.dev/longshore/internal/source/enclosing"
	"longshore.dev/longshore/internal/source/markup"
	"longshore.dev/longshore/internal/source/record"
)

// collect reads the document once more, if something around the records may be an expected field.
func (open Document) collect(records *Records, hints record.Hints) (*enclosing.Values, error) {
	around := enclosing.NewCollector(hints.Expected, records.own)
	needed := records.nests
	for name := range records.outside {
		needed = needed || around.Wants([]byte(name))
	}
	if !needed {
		return nil, nil
	}
	in, err := open()
	if err != nil {
		return nil, err
	}
	c := collector{decoder: newDecoder(in, nil), records: records, around: around}
	for {
		err := c.next()
		if errors.Is(err, io.EOF) {
			return around.Values(), nil
		}
		if err == nil {
			err = c.element(false)
		}
		if err != nil {
			return nil, err
		}
	}
}

type collector struct {
	*decoder
	records *Records
	around  *enclosing.Collector
	text    []byte
}

// element takes in the element that has just started.
func (c *collector) element(inRecord bool) error {
	c.used = 0
	isRecord := c.opens(c.records.path) || inRecord && c.tag.Opens(c.records.Name())
	if isRecord {
		c.around.Record()
		if !c.records.nests {
			return c.skip()
		}
	}
	c.around.Enter(c.tag.Name, isRecord)
	err := c.eachAttribute(func(_, name, raw []byte) error {
		return c.value(name[1:], raw, markup.Attribute)
	})
	if err != nil {
		return err
	}
	var text []byte
	isLeaf := !isRecord
	for open := !c.tag.End; open; {
		if err := c.next(); err != nil {
			return err
		}
		open = c.tag.Start
		text = c.tag.Before
		if open {
			isLeaf = false
			if err := c.element(inRecord || isRecord); err != nil {
				return err
			}
		}
	}
	if err := c.around.Leave(); err != nil || !isLeaf {
		return err
	}
	return c.value(c.tag.Name, text, markup.Content)
}

func (c *collector) value(name, raw []byte, in markup.Context) error {
	if !c.around.Wants(name) {
		return nil
	}
	var ok bool
	c.text, ok = markup.AppendText(c.text[:0], raw, in)
	if !ok {
		return record.Refuse(c.line, "this %s", badEntity)
	}
	if blank(c.text) {
		c.around.Value(name, nil, record.Null)
	} else {
		c.around.Value(name, c.text, record.Text)
	}
	return nil
}

// skip moves to the end of the element that has just started.
func (c *collector) skip() error {
	if c.tag.End {
		return nil
	}
	for depth := len(c.starts); len(c.starts) >= depth; {
		if err := c.next(); err != nil {
			return err
		}
	}
	return nil
}
