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
	// Check is the control total of a check step.
	Check *ControlTotal `json:"check,omitempty"`
	// Conversion is set for a convert step.
	Conversion *ConversionReport `json:"conversion,omitempty"`
}

// Strategy is how an import goes about its work, with the built-in values filled in.
type Strategy struct {
	Operation v1alpha1.Operation `json:"operation"`
	Key       []string           `json:"key,omitempty"`
	WriteMode v1alpha1.WriteMode `json:"writeMode"`
	// Threads read, and Writers of them write.
	Threads          int32 `json:"threads"`
	Writers          int32 `json:"writers"`
	ChunkSize        int32 `json:"chunkSize"`
	LookupCacheRows  int32 `json:"lookupCacheRows"`
	MaxRowsPerSecond int32 `json:"maxRowsPerSecond,omitempty"`
	ChangesOnly      bool  `json:"changesOnly,omitempty"`
	// LocksParents says that inserts check each distinct parent once, in place of the server's check of each row.
	LocksParents bool `json:"locksParents,omitempty"`
}

// String says the strategy in words.
func (s *Strategy) String() string {
	text := string(s.Operation) + " with no key"
	if len(s.Key) > 0 {
		text = fmt.Sprintf("%s by (%s)", s.Operation, strings.Join(s.Key, ", "))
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
