package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
)

// Step is a step with `defaults` merged in and `after` spelled out. Its import
// has no built-in values yet, because the ledger fingerprints it: see Tuning.
type Step struct {
	v1alpha1.Step `json:",inline"`
	// Fingerprint is of what the step does, not of how.
	Fingerprint string `json:"fingerprint"`
}

func resolveStep(written v1alpha1.Step, defaults *v1alpha1.Import) (Step, error) {
	step := Step{Step: written}
	step.After = slices.Compact(slices.Sorted(slices.Values(step.After)))
	if step.Import != nil {
		merged, err := withDefaults(step.Import, defaults)
		if err == nil {
			err = cmp.Or(checkWorkers(merged), checkDatabaseSource(merged))
		}
		if err != nil {
			return step, fault.New(fault.InvalidSpec, "%s%v", step.Label(), err)
		}
		step.Import = merged
	}
	if export := step.Export; export != nil && export.Path != "" && export.Volume == nil && defaults != nil {
		if volume := defaults.Source.Volume; volume != nil && volume.ClaimName != "" {
			export.Volume = volume
		}
	}
	if convert := step.Convert; convert != nil {
		if err := convert.Check(); err != nil {
			return step, fault.New(fault.InvalidSpec, "%s%v", step.Label(), err)
		}
		if defaults != nil {
			convert.Threads, convert.ChunkSize = cmp.Or(convert.Threads, defaults.Threads), cmp.Or(convert.ChunkSize, defaults.ChunkSize)
		}
	}
	step.Fingerprint = v1alpha1.Fingerprint(what(step.Step))
	return step, nil
}

// checkWorkers refuses to share among pods what is one transaction, or what each pod might read differently.
func checkWorkers(i *v1alpha1.Import) error {
	var against string
	switch {
	case i.Workers <= 1:
		return nil
	case i.WriteMode != "" && i.WriteMode != v1alpha1.WriteModeChunked:
		against = "writeMode: " + string(i.WriteMode)
	case i.Source.Query != "":
		against = "source.query"
	case i.Source.Table != "":
		against = "source.table"
	case i.Source.Files == v1alpha1.FilesEach:
		against = "source.files: Each"
	default:
		return nil
	}
	return fmt.Errorf("workers: %d cannot go with %s; set workers: 1", i.Workers, against)
}

// what strips a step of its name, its place in the graph and its tuning.
func what(step v1alpha1.Step) v1alpha1.Step {
	step.Name, step.After, step.Locks = "", nil, nil
	switch {
	case step.Import != nil:
		step.Import = &v1alpha1.Import{ImportWork: step.Import.ImportWork}
	case step.Convert != nil:
		step.Convert = &v1alpha1.Convert{ConvertWork: step.Convert.ConvertWork}
	case step.SQL != nil:
		step.SQL = &v1alpha1.SQL{Run: step.SQL.Run}
	case step.Truncate != nil:
		step.Truncate = &v1alpha1.Truncate{Tables: slices.Compact(slices.Sorted(slices.Values(step.Truncate.Tables)))}
	}
	return step
}

// Label starts a message about the step. It is empty for an ImportBatch.
func (s Step) Label() string {
	if s.Name == "" {
		return ""
	}
	return fmt.Sprintf("step %s: ", s.Name)
}

// Tuning returns what sizes the step's worker, with built-in values where the
// manifest sets none. Only an import moves chunks through the worker; a conversion has threads too.
func (s Step) Tuning() v1alpha1.ImportTuning {
	if s.Import != nil {
		return s.Import.WithBuiltIns().ImportTuning
	}
	tuning := v1alpha1.ImportTuning{Threads: 1, LookupCacheRows: new(int32(0))}
	if s.Convert != nil {
		tuning.Threads = s.Convert.ConvertTuning.WithBuiltIns().Threads
	}
	return tuning
}

// ThreadsUnset reports whether the step may take fewer threads to fit a quota.
func (s Step) ThreadsUnset() bool {
	return s.Import != nil && s.Import.Threads == 0 || s.Convert != nil && s.Convert.Threads == 0
}

// WithThreads returns a copy of the step that uses so many threads.
func (s Step) WithThreads(threads int32) Step {
	s.Step = *s.DeepCopy()
	if s.Import != nil {
		s.Import.Threads = threads
	}
	if s.Convert != nil {
		s.Convert.Threads = threads
	}
	return s
}

// Files says where a step's files are.
type Files struct {
	// Path is set if the step reads or writes one. In a cluster it then needs a Volume.
	Path   string
	Volume *v1alpha1.Volume
	// Written says that the volume must be writable.
	Written bool
	// CredentialsSecretName is for a URL or a source database.
	CredentialsSecretName string
}

// Files is zero for a step that touches none.
func (s Step) Files() Files {
	switch {
	case s.Import != nil && s.Import.Source.Database != nil:
		return Files{CredentialsSecretName: s.Import.Source.Database.SecretName}
	case s.Import != nil:
		source := s.Import.Source
		return Files{Path: source.Path, Volume: source.Volume, CredentialsSecretName: source.CredentialsSecretName}
	case s.Export != nil:
		return Files{Path: s.Export.Path, Volume: s.Export.Volume, Written: true, CredentialsSecretName: s.Export.CredentialsSecretName}
	}
	return Files{}
}

// Writes lists the tables that the step is known to write, as the manifest spells them.
func (s Step) Writes() []string {
	switch {
	case s.Import != nil:
		return []string{s.Import.Target.Table}
	case s.Truncate != nil:
		return s.Truncate.Tables
	case s.Convert != nil:
		var tables []string
		for _, table := range s.Convert.Tables {
			tables = append(tables, table.Table)
		}
		return tables
	}
	return nil
}

// NamedLocks lists the step's locks, and its import's.
func (s Step) NamedLocks() []string {
	if s.Import != nil {
		return slices.Concat(s.Locks, s.Import.Locks)
	}
	return s.Locks
}

// Concurrent reports whether the step shares its table with others that say the same.
func (s Step) Concurrent() bool {
	return s.Import != nil && s.Import.Concurrent != nil && *s.Import.Concurrent
}

// object is a JSON object. Merging in this form covers every field that an import has, or gains.
type object map[string]json.RawMessage

var places = []string{"path", "url", "query", "table"}

func withDefaults(own, defaults *v1alpha1.Import) (*v1alpha1.Import, error) {
	merged := new(v1alpha1.Import)
	text := overlay("", encode(defaults), encode(own))
	if err := json.Unmarshal(text, merged); err != nil {
		return nil, err
	}
	switch {
	case !asObject(asObject(text)["source"]).hasAny(places...):
		return nil, fmt.Errorf("source needs one of path, url, query and table")
	case merged.Target.Table == "":
		return nil, fmt.Errorf("target.table is required")
	}
	return merged, nil
}

// overlay lays a step's value for a field over the default.
func overlay(field string, base, own json.RawMessage) json.RawMessage {
	merged, over := asObject(base), asObject(own)
	// These are one choice each, though they are written as objects.
	if merged == nil || over == nil || field == "volume" || field == "database" || field == "set" || field == "survivor" {
		return own
	}
	if field == "source" && over.hasAny(places...) {
		for _, place := range places {
			delete(merged, place)
		}
		if !over.hasAny("path") {
			delete(merged, "volume")
		}
		if !over.hasAny("url") {
			delete(merged, "credentialsSecretName")
		}
		if !over.hasAny("query", "table") {
			delete(merged, "database")
		}
	}
	for name, value := range over {
		merged[name] = overlay(name, merged[name], value)
	}
	return encode(merged)
}

func (o object) hasAny(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return o[name] != nil })
}

// asObject is nil for any other kind of value.
func asObject(text json.RawMessage) (o object) {
	if json.Unmarshal(text, &o) != nil {
		return nil
	}
	return o
}

func encode[Value any](value Value) json.RawMessage {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // API types always marshal.
	}
	return text
}
