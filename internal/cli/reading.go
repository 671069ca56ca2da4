package cli

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/source"
)

// bindReading adds the flags that say how a file's bytes become cells.
func bindReading(flags *pflag.FlagSet, reading *v1alpha1.Reading) {
	flags.Func("format", "CSV, XLSX, JSONL, Parquet, XML or COPY (default: from the extension)", func(name string) error {
		reading.Format = source.FormatOf("." + name)
		if strings.EqualFold(name, source.COPY) {
			reading.Format = source.COPY
		}
		if reading.Format == "" {
			return errors.New("use CSV, XLSX, JSONL, Parquet, XML or COPY; Fixed needs a manifest, for its layout")
		}
		return nil
	})
	flags.StringVar(&reading.Member, "member", "", "the file to read in a zip archive that holds several")
	flags.StringVar(&reading.Sheet, "sheet", "", "the sheet of a workbook, or a glob for several (default: told from the headers)")
	flags.StringVar(&reading.RecordElement, "record-element", "", "the XML element that holds one record (default: told from its children)")
	flags.StringVar(&reading.RecordPath, "record-path", "", "the keys that lead to a JSON file's records, such as data.items")
	flags.StringVar(&reading.Delimiter, "delimiter", "", "the separator of a CSV file (default: told from the header)")
	flags.Func("quote", `the character that encloses a field, or nothing (default ")`, func(quote string) error {
		reading.Quote = &quote
		return nil
	})
	flags.StringVar(&reading.Escape, "escape", "", "the character that escapes a quote")
	flags.StringVar(&reading.Encoding, "encoding", "", "the text encoding, such as windows-1252 (default: UTF-8)")
	flags.StringSliceVar(&reading.FieldNames, "field-names", nil, "the fields of a file that has no header")
	flags.Func("skip-lines", "the `number` of lines above the header (default: told from the header)", setCount(&reading.SkipLines))
	flags.Func("skip-footer-lines", "the `number` of lines at the end that are not data", setCount(&reading.SkipFooterLines))
	flags.StringArrayVar(&reading.NullValues, "null-values", nil, "a word that stands for an empty cell; may be repeated")
	flags.BoolFunc("trim", "remove white space from both ends of every cell", setFlag(&reading.Trim))
	flags.BoolFunc("header", "--header=false: the file has no header, and is in the table's order", setFlag(&reading.Header))
	flags.BoolFunc("pad-records", "accept records that lack their last fields", setFlag(&reading.PadRecords))
	flags.BoolFunc("multiline", "a line break ends a record only once it has all its fields", setFlag(&reading.Multiline))
	flags.StringVar(&reading.RecordTerminator, "record-terminator", "", `what ends a CSV record, such as '&|\n' (default: a line break)`)
	flags.StringSliceVar(&reading.FillDown, "fill-down", nil, "fields in which an empty cell repeats the value above it")
}

func setFlag(flag **bool) func(string) error {
	return func(text string) error {
		set, err := strconv.ParseBool(text)
		*flag = &set
		return err
	}
}

func setCount(count **int32) func(string) error {
	return func(text string) error {
		n, err := strconv.ParseUint(text, 10, 31)
		*count = new(int32(n))
		return err
	}
}

func isURL(file string) bool { return strings.Contains(file, "://") }
