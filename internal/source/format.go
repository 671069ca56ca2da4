package source

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"longshore.dev/longshore/internal/source/record"
	"longshore.dev/longshore/internal/source/xlsx"
)

// The formats.
const (
	CSV     = "CSV"
	XLSX    = "XLSX"
	JSONL   = "JSONL"
	Parquet = "Parquet"
	XML     = "XML"
)

var formats = map[string]string{
	".csv": CSV, ".tsv": CSV, ".xlsx": XLSX, ".xlsm": XLSX, ".jsonl": JSONL, ".ndjson": JSONL, ".json": JSONL,
	".parquet": Parquet, ".pq": Parquet, ".xml": XML,
}

// FormatOf returns the format that a file's name says, or "", looking through .gz, .zst and .zip.
func FormatOf(name string) string {
	name = strings.ToLower(name)
	for _, suffix := range []string{".gz", ".zst", ".zip"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return formats[path.Ext(name)]
}

// The first bytes of binary files. They outrank a name, which is often wrong or absent.
const (
	gzipMagic    = "\x1f\x8b\x08"
	zstdMagic    = "\x28\xb5\x2f\xfd"
	pzstdMagic   = "\x50\x2a\x4d\x18" // a frame to skip, with which pzstd starts
	zipMagic     = "PK\x03\x04"
	parquetMagic = "PAR1\x15"
	oleMagic     = "\xd0\xcf\x11\xe0"
)

var (
	// otherArchive matches the first bytes, in hexadecimal, of bzip2, xz, 7z and tar.
	otherArchive   = regexp.MustCompile(`^(425a683.314159265359|fd377a585a00|377abcaf271c|.{512}007573746172)`)
	compressedName = regexp.MustCompile(`(?i)\.(gz|zst|zip)$`)
)

// maxLayers allows a gzip file inside a zip file inside a gzip file.
const maxLayers = 3

// content is a file with some of its layers of compression taken off.
type content struct {
	name string
	// open starts another pass over the bytes.
	open func() (io.Reader, error)
	// direct is set if they can be read at any offset.
	direct *io.SectionReader
}

func directContent(name string, at io.ReaderAt, size int64) content {
	return content{name: name, direct: io.NewSectionReader(at, 0, size),
		open: func() (io.Reader, error) { return io.NewSectionReader(at, 0, size), nil }}
}

func (r *Reader) openFormat(expected names) error {
	if r.file.database != nil {
		return r.openQuery()
	}
	c := directContent(r.file.Name, r.in, r.file.Size)
	for range maxLayers + 1 {
		in, err := c.open()
		if err != nil {
			return err
		}
		start, err := io.ReadAll(io.LimitReader(in, 512))
		if err != nil {
			return err
		}
		switch has := func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) }; {
		case has(gzipMagic):
			c = r.decompressed(c, "gzip", func(in io.Reader) (io.Reader, error) { return gzip.NewReader(bufio.NewReaderSize(in, 32<<10)) })
		case has(zstdMagic), has(pzstdMagic):
			c = r.decompressed(c, "zstd", r.openZstd)
		case has(zipMagic):
			archive, err := r.openZip(c)
			if err != nil {
				return err
			}
			if xlsx.Is(archive) {
				return r.openWorkbook(archive, expected)
			}
			if c, err = r.member(archive, c.name); err != nil {
				return err
			}
		case has(oleMagic):
			return errors.New("this is an old .xls workbook, or one with a password: save it as .xlsx with none")
		case otherArchive.MatchString(hex.EncodeToString(start)):
			return errors.New("this is a tar, bzip2, xz or 7z archive: unpack it, or use gzip, zstd or zip alone")
		case len(start) < len(gzipMagic) && c.direct != nil && compressedName.MatchString(c.name):
			return io.ErrUnexpectedEOF // even nothing takes more bytes, compressed
		case has(parquetMagic):
			return r.openParquet(c)
		case rejectHeader.Match(start):
			return r.openCSV(c, expected)
		default:
			return r.openNamed(c, expected)
		}
	}
	return fmt.Errorf("it is compressed more than the limit of %d times over", maxLayers)
}

func (r *Reader) openNamed(c content, expected names) error {
	switch cmp.Or(r.spec.Format, FormatOf(c.name)) {
	case JSONL:
		return r.openJSONL(c)
	case XML:
		return r.openXML(c, expected)
	case Parquet:
		return r.openParquet(c)
	case XLSX:
		return errors.New("this is not an XLSX workbook: save it as one, or set source.format")
	}
	return r.openCSV(c, expected)
}

func (r *Reader) decompressed(c content, method string, decompress func(io.Reader) (io.Reader, error)) content {
	r.layout.Compression = cmp.Or(r.layout.Compression, method)
	return content{name: c.name, open: func() (io.Reader, error) {
		before := r.in.read.Load()
		in, err := c.open()
		if err == nil {
			in, err = decompress(in)
		}
		return record.LimitExpansion(in, func() int64 { return r.in.read.Load() - before }), err
	}}
}

func (r *Reader) openZstd(in io.Reader) (io.Reader, error) {
	// The zstd tool has the same default limit on the window.
	decoder, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	if err == nil {
		r.closers = append(r.closers, decoder.Close)
	}
	return decoder, err
}

// seekable returns content that can be read at any offset, by way of the scratch disk if need be.
func (r *Reader) seekable(c content) (*io.SectionReader, error) {
	if c.direct != nil {
		return c.direct, nil
	}
	in, err := c.open()
	if err != nil {
		return nil, err
	}
	out, err := os.CreateTemp(r.file.options.Scratch, "expanded-")
	if err != nil {
		return nil, err
	}
	r.closers = append(r.closers, func() {
		out.Close()
		os.Remove(out.Name())
	})
	size, err := io.Copy(out, in)
	return io.NewSectionReader(out, 0, size), err
}

func (r *Reader) openZip(c content) (*zip.Reader, error) {
	in, err := r.seekable(c)
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(in, in.Size())
	if errors.Is(err, zip.ErrFormat) {
		return nil, io.ErrUnexpectedEOF // it starts as a zip file does, and its directory comes last
	}
	return archive, err
}

// member picks the one file of an archive that holds the data.
func (r *Reader) member(archive *zip.Reader, archiveName string) (content, error) {
	var all, data []*zip.File
	for _, member := range archive.File {
		base := path.Base(member.Name)
		if member.Name == "mimetype" {
			return content{}, errors.New("this is an OpenDocument file: save it as .xlsx or .csv")
		}
		if member.FileInfo().IsDir() || strings.HasPrefix(base, ".") {
			continue
		}
		all = append(all, member)
		whole, _ := path.Match(r.spec.Member, member.Name)
		byBase, _ := path.Match(r.spec.Member, base)
		aside := FormatOf(base) == "" && paperwork.MatchString(base)
		if whole || byBase || r.spec.Member == "" && !aside {
			data = append(data, member)
		}
	}
	if len(data) != 1 {
		var names []string
		for _, member := range all {
			names = append(names, member.Name)
		}
		return content{}, fmt.Errorf("set source.member to exactly one of the files in the archive: %s", someOf(names))
	}
	member := data[0]
	if member.Flags&1 != 0 {
		return content{}, errors.New("the archive has a password: unpack it first")
	}
	if member.Method != zip.Store && member.Method != zip.Deflate {
		return content{}, errors.New("the archive uses another method than Deflate, such as Deflate64: unpack it first")
	}
	r.layout.Member = member.Name
	c := content{name: member.Name, open: func() (io.Reader, error) { return member.Open() }}
	if FormatOf(c.name) == "" {
		c.name = archiveName
	}
	return r.decompressed(c, "zip", func(in io.Reader) (io.Reader, error) { return in, nil }), nil
}

// paperwork matches the names of what comes in an archive beside the data.
var paperwork = regexp.MustCompile(`(?i)^(readme|licen[cs]e)|\.(md|pdf|docx?|md5|sha256)$`)

// someOf lists names for a message.
func someOf(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return cmp.Or(strings.Join(names, ", "), "there are none")
}
