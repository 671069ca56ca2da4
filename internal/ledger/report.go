package ledger

import (
	"fmt"
	"strings"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/profile"
	"longshore.dev/longshore/internal/progress"
)

// Report is what a run keeps beyond its outcome.
type Report struct {
	Files []File `json:"files,omitempty"`
	// SourceRows counts the whole source, also for a run that only retries some rows.
	SourceRows int64 `json:"sourceRows,omitempty"`
	// Retry says that the run tried only the rows which the one before it had left over.
	Retry bool `json:"retry,omitempty"`
	// Skips counts the skipped rows by cause.
	Skips map[string]int64 `json:"skips,omitempty"`
	// Inferred says how columns' numbers and dates were read where the manifest did not say.
	Inferred map[string]string `json:"inferred,omitempty"`
	// Bypassed lists the rules, triggers, keys and indexes that were set aside.
	Bypassed []string          `json:"bypassed,omitempty"`
	Lookups  []LookupCounts    `json:"lookups,omitempty"`
	Warnings int64             `json:"warnings,omitempty"`
	Stages   []progress.Timing `json:"stages,omitempty"`
	// Resumed says that the counts are the whole run's, and the times only those of its last attempt.
	Resumed bool `json:"resumed,omitempty"`
	// Strategy is set for an import.
	Strategy *Strategy        `json:"strategy,omitempty"`
	Profile  *profile.Profile `json:"profile,omitempty"`
	// Script is a digest of a sql step's statements, without their comments.
	Script string `json:"script,omitempty"`
	// Emptied names the tables of earlier imports that a sql or truncate step left empty.
	Emptied []string `json:"emptied,omitempty"`
	// Asked identifies the manifest and tick for which an import's query was last found applied.
	Asked string `json:"asked,omitempty"`
	// Check is the control total of a check step.
	Check *ControlTotal `json:"check,omitempty"`
	// WouldChange is set for a trial of an import that changes stored rows, or writes other tables.
	WouldChange *Changes `json:"wouldChange,omitempty"`
	// Reconciliation is set for a reconcile step that has read its source, whether or not it agrees.
	Reconciliation *Reconciliation `json:"reconciliation,omitempty"`
	// Conversion is set for a convert step.
	Conversion *ConversionReport `json:"conversion,omitempty"`
}

// Strategy is how an import goes about its work, with the built-in values filled in.
type Strategy struct {
	Operation v1alpha1.Operation `json:"operation"`
	Key       []string           `json:"key,omitempty"`
	// Where limits the stored rows that the key can match.
	Where     string             `json:"where,omitempty"`
	WriteMode v1alpha1.WriteMode `json:"writeMode"`
	// Forced says why WriteMode is not the one asked for, if it is not.
	Forced string `json:"forced,omitempty"`
	// Threads read, and Writers of them write.
	Threads          int32 `json:"threads"`
	Writers          int32 `json:"writers"`
	ChunkSize        int32 `json:"chunkSize"`
	LookupCacheRows  int32 `json:"lookupCacheRows"`
	MaxRowsPerSecond int32 `json:"maxRowsPerSecond,omitempty"`
	ChangesOnly      bool  `json:"changesOnly,omitempty"`
	// LocksParents says that inserts check each distinct parent once, in place of the server's check of each row.
	LocksParents bool `json:"locksParents,omitempty"`
	// Shortcuts lists every departure from one statement for each row, in source order.
	Shortcuts []Shortcut `json:"shortcuts,omitempty"`
	// Children is set for an import of business objects.
	Children []ChildStrategy `json:"children,omitempty"`
}

// Shortcut is a faster way to write, and what came of it.
type Shortcut struct {
	Name string `json:"name"`
	// BarredBy is empty if it was allowed. Even then it is Taken only where there are enough rows.
	BarredBy string `json:"barredBy,omitempty"`
	Taken    bool   `json:"taken,omitempty"`
}

// barredBy says what bars the shortcut of that name.
func (s *Strategy) barredBy(name string) string {
	for _, shortcut := range s.Shortcuts {
		if shortcut.Name == name {
			return shortcut.BarredBy
		}
	}
	return ""
}

// String says the strategy in words.
func (s *Strategy) String() string {
	text := string(s.Operation) + " with no key"
	if len(s.Key) > 0 {
		text = fmt.Sprintf("%s by (%s)", s.Operation, strings.Join(s.Key, ", "))
	}
	if s.Where != "" {
		text += " where " + s.Where
	}
	text += fmt.Sprintf("; %s, %s", s.WriteMode, humanize.Of(s.Threads, "thread"))
	if s.Writers < s.Threads {
		text += fmt.Sprintf(" of which %d writes", s.Writers)
	}
	text += ", chunks of " + humanize.Count(s.ChunkSize)
	if s.MaxRowsPerSecond > 0 {
		text += ", at most " + humanize.Of(s.MaxRowsPerSecond, "row") + " a second"
	}
	if s.LocksParents {
		text += "; each parent checked once a chunk"
	}
	if s.Forced != "" {
		text += "; one transaction, because " + s.Forced
	}
	if cause := s.barredBy("shared statements"); cause != "" && len(s.Children) > 0 {
		text += "; one object at a time, because of " + cause
	} else if cause != "" && s.barredBy("shared inserts") == "" {
		text += "; a statement for each stored row, because of " + cause
	} else if cause != "" {
		text += "; a statement for each row, because of " + cause
	} else if cause := s.barredBy("key order"); cause != "" {
		text += "; in source order, because of " + cause
	}
	return text
}

// ControlTotal is what a check found, and what it should have.
type ControlTotal struct {
	Found    string `json:"found"`
	Expected string `json:"expected"`
}

// LookupCounts says how often a lookup was answered from memory.
type LookupCounts struct {
	Column string `json:"column"`
	Table  string `json:"table"`
	Hits   int64  `json:"hits"`
	Misses int64  `json:"misses"`
}
