package cli

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/manifest"
)

func init() { register(newLoadCommand) }

func newLoadCommand() *cobra.Command {
	var options runOptions
	var maxRejects string
	var appendRows bool
	batch := &v1alpha1.ImportBatch{
		TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.KindImportBatch},
	}
	spec := &batch.Spec
	command := &cobra.Command{
		Use:   "load FILE --table TABLE",
		Short: "Load one file into one table, with no manifest",
		Long: `Load a file, a URL or the files of a quoted glob into an existing table. Fields
match columns by name. The ledger knows the load by its table's name, so the same
command again loads only what is missing. With --source-url, FILE is a table of that
database, or a SELECT.`,
		Example: `  longshore load items.csv --table retail.item
  longshore load prices.xlsx --table retail.item --operation Update --key item_no --max-rejects 1%`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			var dir string
			if len(options.sources) > 0 {
				locateRows(&spec.Source, args[0])
			} else {
				dir = locateSource(&spec.Source, args[0])
			}
			if batch.Name == "" {
				batch.Name = nameAfter(spec.Target.Table)
			}
			if maxRejects != "" {
				spec.MaxRejects = &v1alpha1.Limit{IntOrString: intstr.Parse(maxRejects)}
			}
			if appendRows {
				spec.Append = &appendRows
			}
			if problems := manifest.Check(batch); len(problems) > 0 {
				return usageError{inFlagWords(command, problems)}
			}
			return options.execute(command, []located{{manifest.Resource{Batch: batch}, dir}})
		},
	}
	options.bind(command)
	flags := command.Flags()
	flags.StringVar(&spec.Target.Table, "table", "", "the table, written as in SQL")
	flags.StringSliceVar(&spec.Target.Key, "key", nil, "the columns that identify a row (default: the primary key)")
	bindChoice(command, &spec.Operation, "operation", "Insert (default), Update, Upsert, Replace or Delete",
		"Insert", "Update", "Upsert", "Replace", "Delete")
	flags.StringVar(&batch.Name, "name", "", "the load's name in the ledger (default: after the table)")
	flags.StringVar(&spec.Revision, "revision", "", "a new revision loads the same file again")
	flags.BoolVar(&appendRows, "append", false, "let a load with no key add to a table that it has loaded before")
	flags.StringVar(&maxRejects, "max-rejects", "", "how many rows may be rejected: a count or a percentage (default 0)")
	bindChoice(command, &spec.Duplicates, "duplicates", "for rows that share a key but differ: Reject (default), First or Last",
		"Reject", "First", "Last")
	bindChoice(command, &spec.EmptyCells, "empty-cells", "what an empty cell does to a stored value: SetNull (default) or Keep",
		"SetNull", "Keep")
	flags.StringSliceVar(&spec.IgnoreFields, "ignore-fields", nil, "globs for fields to leave unloaded")
	bindReading(flags, &spec.Source.Reading)
	flags.StringVar(&spec.Source.DecimalSeparator, "decimal-separator", "", ". or , (default: judged from each column)")
	flags.StringVar(&spec.Source.DateFormat, "date-format", "", "such as DD/MM/YYYY (default: judged from each column)")
	flags.Int32Var(&spec.Source.TwoDigitYearsFrom, "two-digit-years-from", 0,
		"the first of the hundred years that YY stands for (default 1970)")
	bindChoice(command, &spec.Source.BinaryFormat, "binary-format", "how bytea cells are written: Hex, Base64 or Escape",
		"Hex", "Base64", "Escape")
	flags.StringVar(&spec.Source.TimeZone, "time-zone", "", "the zone of timestamps that name none (default: the database's)")
	bindChoice(command, &spec.WriteMode, "write-mode", "Chunked (default), Atomic or Exclusive", "Chunked", "Atomic", "Exclusive")
	flags.Int32Var(&spec.Threads, "threads", 0, "connections that work at once (default 4)")
	flags.Int32Var(&spec.ChunkSize, "chunk-size", 0, "rows per commit (default: by operation)")
	_ = command.MarkFlagRequired("table") // It fails only for an unknown flag.
	return command
}

// bindChoice adds a flag whose words the shell completes, and which takes them in any case. Other words are left for the CRD to judge.
func bindChoice[Word ~string](command *cobra.Command, field *Word, name, usage string, words ...string) {
	command.Flags().Func(name, usage, func(given string) error {
		if at := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, given) }); at >= 0 {
			given = words[at]
		}
		*field = Word(given)
		return nil
	})
	// It fails only for an unknown flag.
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

// locateSource points the source at a file, a glob or a URL, and returns the folder that its path is relative to.
func locateSource(source *v1alpha1.Source, file string) (dir string) {
	if isURL(file) {
		source.URL = file
		return ""
	}
	dir, source.Path = filepath.Split(file)
	for strings.ContainsAny(dir, "*?[=") { // A key=value folder is a field.
		var last string
		dir, last = filepath.Split(filepath.Clean(dir))
		source.Path = last + "/" + source.Path
	}
	return filepath.Clean(dir)
}

var (
	plainTable = regexp.MustCompile(`^[a-z0-9]+([._][a-z0-9]+)*$`)
	notInName  = regexp.MustCompile(`[^a-z0-9]+`)
	wordStart  = regexp.MustCompile(`[A-Z]`)
)

// nameAfter makes a resource's name of a table's: retail.item_loc gives retail.item-loc.
// Where that loses something, a hash keeps two tables from sharing a name.
func nameAfter(table string) string {
	lower := strings.ToLower(table)
	if plainTable.MatchString(lower) {
		return strings.ReplaceAll(lower, "_", "-")
	}
	return strings.TrimPrefix(strings.Trim(notInName.ReplaceAllString(lower, "-"), "-")+"-"+v1alpha1.Fingerprint(table)[:6], "-")
}

// inFlagWords names each field by the flag that set it.
func inFlagWords(command *cobra.Command, problems []manifest.Problem) error {
	errs := make([]error, len(problems))
	for i, problem := range problems {
		field := problem.Field[strings.LastIndex(problem.Field, ".")+1:]
		if flag := strings.ToLower(wordStart.ReplaceAllString(field, "-$0")); command.Flags().Lookup(flag) != nil {
			problem.Field = "--" + flag
		}
		errs[i] = errors.New(problem.String())
	}
	return errors.Join(errs...)
}
