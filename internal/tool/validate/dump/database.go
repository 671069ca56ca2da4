package dump

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"longshore.dev/longshore/internal/postgres"
)

const (
	// firstDatabase holds the copy, unless the dump creates a database. That one is then called ownDatabase.
	firstDatabase = "postgres"
	ownDatabase   = "copy"
)

var (
	createDatabase = regexp.MustCompile(`(?is)^CREATE\s+DATABASE\s+` + identifier)
	// textOption matches an option that decides which characters a database can hold, or how it compares and folds them.
	textOption = regexp.MustCompile(`(?i)\b(ENCODING|LOCALE_PROVIDER|ICU_LOCALE|ICU_RULES|BUILTIN_LOCALE|LOCALE|LC_COLLATE|LC_CTYPE)` +
		`(?:\s*=\s*|\s+)('(?:[^']|'')*'|\w+)`)
	// systemOption matches those that name a locale of the operating system, which this one may lack.
	systemOption   = regexp.MustCompile(`(?i)^(LOCALE|LC_COLLATE|LC_CTYPE)\b`)
	encodingOption = regexp.MustCompile(`(?i)^ENCODING\b`)
)

// createDatabase makes a database as like the dump's as this server can, and moves the connection there.
func (r *restorer) createDatabase(ctx context.Context, s statement) error {
	exact := textOption.FindAllString(createDatabase.ReplaceAllString(s.sql, ""), -1)
	portable := slices.DeleteFunc(slices.Clone(exact), systemOption.MatchString)
	encoding := slices.DeleteFunc(slices.Clone(exact), func(option string) bool { return !encodingOption.MatchString(option) })
	const anyEncoding = " LC_COLLATE 'C' LC_CTYPE 'C'"
	var firstRefusal string
	for _, options := range []string{
		strings.Join(exact, " "),
		strings.Join(portable, " "),
		strings.Join(portable, " ") + anyEncoding,
		strings.Join(encoding, " "),
		strings.Join(encoding, " ") + anyEncoding,
		"",
	} {
		err := r.conn.Exec(ctx, "CREATE DATABASE "+ownDatabase+" TEMPLATE template0 "+options).Close()
		refusal := postgres.ServerError(err)
		if err != nil && refusal == nil {
			return err
		}
		if err == nil {
			break
		}
		if firstRefusal == "" {
			firstRefusal = refusal.Message
		}
	}
	if firstRefusal != "" {
		r.gap(s, "text may compare, sort or change case otherwise than in the target: %s", firstRefusal)
	}
	return r.connect(ctx, ownDatabase)
}

// noteUnknownEncoding is for a dump that is not in UTF-8, and does not say how its database is encoded.
func (r *restorer) noteUnknownEncoding() {
	if encoding := r.conn.ParameterStatus("client_encoding"); r.database == firstDatabase && encoding != "UTF8" {
		r.gap(statement{}, "characters that %s lacks are not refused here: make the dump with `pg_dump --create`", encoding)
	}
}
