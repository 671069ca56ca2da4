package audit

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/ledger"
)

// Load is one source put into one table, over all its attempts and retries.
type Load struct {
	// Number counts the revision's loads from 1.
	Number int    `json:"number"`
	Step   string `json:"step,omitempty"`
	Table  string `json:"table"`
	State  State  `json:"state"`
	// Latest says that no later load of the step has taken this one's place.
	Latest  bool          `json:"latest"`
	Time    time.Time     `json:"time"`
	Retries int           `json:"retries,omitempty"`
	Files   []File        `json:"files,omitempty"`
	Rows    v1alpha1.Rows `json:"rows"`
	// Children is set for business objects. Rows then counts objects.
	Children []Child `json:"children,omitempty"`
	// Causes are those for which rows were rejected, held, skipped or warned about.
	Causes   []Cause  `json:"causes,omitempty"`
	Bypassed []string `json:"bypassed,omitempty"`
	// Lost says how the table was later found to have lost the rows, if it was.
	Lost ledger.Loss `json:"lost,omitempty"`
}

// Child is the rows of one child of a load's business objects.
type Child struct {
	Name  string        `json:"name"`
	Table string        `json:"table"`
	Rows  v1alpha1.Rows `json:"rows"`
}

// File is one file of a load's source. For a query, the hash is of the rows that it gave.
type File struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// Cause is one reason against some of a load's rows. A row with two faults counts under both.
type Cause struct {
	Verdict string `json:"verdict"`
	Cause   string `json:"cause"`
	Rows    int64  `json:"rows"`
}

// TableRows is what the loads that were not undone wrote to one table, and what the latest ones left out of it.
type TableRows struct {
	Table    string `json:"table"`
	Inserted int64  `json:"inserted"`
	Updated  int64  `json:"updated"`
	Deleted  int64  `json:"deleted"`
	Removed  int64  `json:"removed"`
	Skipped  int64  `json:"skipped"`
	Held     int64  `json:"held"`
	Rejected int64  `json:"rejected"`
}

func loadsOf(ctx context.Context, story ledger.Story) (loads []Load, err error) {
	type stepPart struct{ step, part string }
	latest := map[stepPart]int{}
	for _, piece := range story.Pieces {
		if piece.Target == "" {
			continue
		}
		load := Load{
			Number: len(loads) + 1, Step: piece.Step, Table: piece.Target, State: stateOf(piece.State), Time: lastActive(piece),
			Retries: piece.Retries, Rows: piece.Rows, Bypassed: piece.Bypassed, Lost: lossOf(piece),
		}
		for _, child := range piece.Children {
			table := piece.Report.Strategy.TableOf(child.Name)
			load.Children = append(load.Children, Child{Name: child.Name, Table: table, Rows: child.Rows})
		}
		for _, file := range piece.Report.Files {
			load.Files = append(load.Files, File{Name: file.Name, Size: file.Size, SHA256: file.SHA256})
		}
		if load.Causes, err = causesOf(ctx, piece); err != nil {
			return nil, err
		}
		if !isTakenBack(piece) {
			latest[stepPart{piece.Step, piece.Part}] = len(loads)
		} else {
			load.State = Undone
		}
		loads = append(loads, load)
	}
	for _, at := range latest {
		loads[at].Latest = true
	}
	return loads, nil
}

// isTakenBack is false for a load that wrote no row, and only followed an undone one: its outcomes and rejects stand.
// What a retry or a correction had settled is open again, even then.
func isTakenBack(piece *ledger.Piece) bool {
	corrects := slices.ContainsFunc(piece.Report.Files, func(file ledger.File) bool { return file.Corrected })
	stands := piece.State == ledger.Succeeded && !wrote(piece.Run) && !piece.Report.Retry && !corrects
	return piece.Undone != nil && !stands
}

// lossOf is empty where the ledger's mark took no row from the load: it had none in the table, or only followed an undone one.
func lossOf(piece *ledger.Piece) ledger.Loss {
	hadRows := piece.Rows.Written()+piece.Rows.Unchanged > 0
	if !isTakenBack(piece) && (!hadRows || piece.Lost == ledger.TakenBack) {
		return ""
	}
	return piece.Lost
}

func causesOf(ctx context.Context, piece *ledger.Piece) (causes []Cause, err error) {
	counts := map[ledger.Verdict]int64{
		ledger.Rejected: piece.Rows.Rejected, ledger.Held: piece.Rows.Held, ledger.Warned: piece.Report.Warnings,
	}
	for _, verdict := range []ledger.Verdict{ledger.Rejected, ledger.Held, ledger.Warned} {
		if counts[verdict] == 0 {
			continue
		}
		_, found, err := piece.Review.Causes(ctx, verdict, 1)
		if err != nil {
			return nil, err
		}
		for _, cause := range found {
			causes = append(causes, Cause{Verdict: string(verdict), Cause: cause.Cause, Rows: cause.Rows})
		}
	}
	const skipped = "Skipped"
	unexplained := piece.Rows.Skipped
	for _, cause := range slices.Sorted(maps.Keys(piece.Skips)) {
		causes = append(causes, Cause{Verdict: skipped, Cause: cause, Rows: piece.Skips[cause]})
		unexplained -= piece.Skips[cause]
	}
	if unexplained > 0 {
		causes = append(causes, Cause{Verdict: skipped, Cause: "an older Longshore did not record why", Rows: unexplained})
	}
	return causes, nil
}

func tablesOf(loads []Load, purged []ledger.PurgedRuns) (tables []TableRows) {
	byName := map[string]TableRows{}
	add := func(name string, rows v1alpha1.Rows, latest bool) {
		table := byName[name]
		table.Table = name
		table.Inserted += rows.Inserted
		table.Updated += rows.Updated
		table.Deleted += rows.Deleted
		table.Removed += rows.Removed
		if latest {
			table.Skipped += rows.Skipped
			table.Held += rows.Held
			table.Rejected += rows.Rejected
		}
		byName[name] = table
	}
	for _, runs := range purged {
		if runs.Table != "" {
			add(runs.Table, runs.Written, false)
		}
	}
	for _, load := range loads {
		if load.State == Undone {
			continue
		}
		add(load.Table, load.Rows, load.Latest)
		for _, child := range load.Children {
			add(child.Table, child.Rows, load.Latest)
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b TableRows) int { return cmp.Compare(a.Table, b.Table) })
}
