// Package xlsx streams the stored values of a worksheet. It reads the parts
// itself, because excelize holds a whole workbook in memory and its row
// iterator does not say which cells are dates or errors.
package xlsx

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"longshore.dev/longshore/internal/source/markup"
	"longshore.dev/longshore/internal/source/record"
)

// Workbook is an open XLSX file.
type Workbook struct {
	Sheets []Sheet

	parts    map[string]*zip.File
	date1904 bool
	// stale says that the writer left the formulas for the next spreadsheet to work out.
	stale   bool
	styles  []style
	strings sharedStrings
}

// Sheet is a worksheet of a Workbook.
type Sheet struct {
	Name   string
	Hidden bool
	part   string
}

// Is reports whether a zip file is an Office document rather than an archive.
func Is(archive *zip.Reader) bool {
	for _, member := range archive.File {
		if strings.EqualFold(member.Name, "[Content_Types].xml") {
			return true
		}
	}
	return false
}

// Open reads all of a workbook but its sheets. Strings that do not fit in memory go to the scratch folder.
func Open(archive *zip.Reader, scratch string) (*Workbook, error) {
	w := &Workbook{parts: map[string]*zip.File{}, strings: newSharedStrings(scratch)}
	for _, member := range archive.File {
		w.parts[partName(member.Name)] = member
	}
	if err := w.load(); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Close frees the scratch space.
func (w *Workbook) Close() { w.strings.close() }

func partName(name string) string {
	return strings.ToLower(strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "/"))
}

type relation struct{ kind, part string }

// relations returns what a part refers to, by id.
func (w *Workbook) relations(of string) (map[string]relation, error) {
	dir, _ := path.Split(of)
	found := map[string]relation{}
	return found, w.each(relationsPart(of), func(t *tags) {
		if t.Opens("Relationship") {
			target := t.text("Target")
			if !strings.HasPrefix(target, "/") {
				target = path.Join(dir, target)
			}
			found[t.text("Id")] = relation{path.Base(t.text("Type")), partName(target)}
		}
	})
}

func relationsPart(of string) string {
	dir, name := path.Split(of)
	return dir + "_rels/" + name + ".rels"
}

func partOf(relations map[string]relation, kind string) (part string) {
	for _, r := range relations {
		if r.kind == kind {
			part = max(part, r.part)
		}
	}
	return part
}

func (w *Workbook) load() error {
	top, err := w.relations("")
	if err != nil {
		return err
	}
	main := cmp.Or(partOf(top, "officeDocument"), "xl/workbook.xml")
	if path.Ext(main) != ".xml" || strings.HasPrefix(main, "word/") {
		return errors.New("this is not an XLSX workbook: save it as one")
	}
	related, err := w.relations(main)
	if err != nil {
		return err
	}
	err = w.each(main, func(t *tags) {
		w.date1904 = w.date1904 || t.Opens("workbookPr") && t.flag("date1904")
		w.stale = w.stale || t.Opens("calcPr") && t.flag("fullCalcOnLoad")
		if r := related[t.text("id")]; t.Opens("sheet") && r.kind == "worksheet" {
			w.Sheets = append(w.Sheets,
				Sheet{Name: t.text("name"), Hidden: cmp.Or(t.text("state"), "visible") != "visible", part: r.part})
		}
	})
	if part := partOf(related, "styles"); err == nil && part != "" {
		err = w.loadStyles(part)
	}
	if part := partOf(related, "sharedStrings"); err == nil && w.parts[part] != nil {
		err = w.loadStrings(part)
	}
	return err
}

func (w *Workbook) open(part string) (*tags, error) {
	member := w.parts[part]
	if member == nil {
		return nil, fmt.Errorf("the workbook is damaged: it lacks %s", part)
	}
	// archive/zip fails a member that is longer than it claims.
	if err := record.CheckExpansion(int64(member.CompressedSize64), int64(min(member.UncompressedSize64, 1<<62))); err != nil {
		return nil, err
	}
	in, err := member.Open()
	if err != nil {
		return nil, err
	}
	// A part is in UTF-8, or in UTF-16 with a byte-order mark.
	text := transform.NewReader(in, unicode.BOMOverride(transform.Nop))
	return &tags{markup.Tags{Window: record.Window{In: text}}}, nil
}

// maxTags bounds what the small parts can make a reader keep.
const maxTags = 5_000_000

// each visits the tags of a part that describes the workbook.
func (w *Workbook) each(part string, visit func(*tags)) error {
	t, err := w.open(part)
	for n, choice := 0, false; err == nil; n++ {
		if n > maxTags {
			return fmt.Errorf("%s has more than the limit of %d tags", part, maxTags)
		}
		// An mc:Choice is for programs that know some extension. The mc:Fallback after it says the same.
		err = t.Next()
		if err == nil && string(t.Name) == "Choice" {
			choice = !t.End
		} else if err == nil && !choice {
			visit(t)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
