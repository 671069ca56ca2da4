package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/humanize"
	"longshore.dev/longshore/internal/operator/session"
)

func init() { register(newUploadCommand) }

type uploadOptions struct {
	sessionFlags
	claim, path string
}

func newUploadCommand() *cobra.Command {
	var o uploadOptions
	command := &cobra.Command{
		Use:   "upload FILE",
		Short: "Put a file on a claim in the cluster",
		Long: `Put a file on a PersistentVolumeClaim, where a source can read it. It appears whole or not at all,
and takes the place of any file of that name. It starts no run: use "rerun", or wait for a tick.`,
		Example: `  longshore upload items.csv --claim landing
  longshore upload items-corrected.csv --path go-live/items.csv`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return o.upload(command, args[0]) },
	}
	o.bind(command)
	flags := command.Flags()
	o.bindTimeout(flags)
	flags.StringVar(&o.claim, "claim", "", "the claim (default: the only one that the namespace's resources read)")
	flags.StringVar(&o.path, "path", "",
		"the file's path on the claim, or a folder with a slash at its end (default: the file's name)")
	return command
}

func (o *uploadOptions) upload(command *cobra.Command, name string) error {
	target := o.path
	if target == "" || strings.HasSuffix(target, "/") {
		target += filepath.Base(name)
	}
	if !filepath.IsLocal(target) {
		return usagef("--path %q leads out of the claim: write it relative to the claim's root", o.path)
	}
	target = path.Clean(target)
	// Asked first, because opening a named pipe would wait for its writer.
	info, err := os.Stat(name)
	if err != nil {
		return usageError{err}
	}
	if !info.Mode().IsRegular() {
		return usagef("%s is not a regular file", name)
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	spec, err := o.sessionFor(command.Context())
	if err != nil {
		return err
	}

	content := &uploadedFile{file: file, before: info, screen: command.ErrOrStderr()}
	err = o.call(command, spec, session.Call{Request: session.Request{UploadPath: target}, Content: content})
	content.hideBar()
	if err != nil {
		return err
	}
	fmt.Fprintf(command.OutOrStdout(), "uploaded %s (%s) to claim %s\n", target, humanize.Bytes(info.Size()), spec.ClaimName)
	return nil
}

// sessionFor names the claim, and a resource that reads it if there is one: its pods can reach the claim's node.
func (o *uploadOptions) sessionFor(ctx context.Context) (v1alpha1.WorkerSessionSpec, error) {
	resources, err := o.list(ctx)
	if err != nil {
		return v1alpha1.WorkerSessionSpec{}, err
	}
	readers := map[string]*v1alpha1.ResourceName{}
	for _, resource := range resources {
		p, err := resource.plan()
		if err != nil {
			continue // Its own status says what is wrong with it.
		}
		for _, step := range p.Steps {
			if volume := step.Files().Volume; step.Import != nil && volume != nil && volume.ClaimName != "" {
				readers[volume.ClaimName] = resource.name()
			}
		}
	}
	claim := o.claim
	switch claims := slices.Sorted(maps.Keys(readers)); {
	case claim != "":
	case len(claims) == 1:
		claim = claims[0]
	case len(claims) == 0:
		return v1alpha1.WorkerSessionSpec{}, usagef("no resource in the namespace reads a claim yet: name one with --claim")
	default:
		return v1alpha1.WorkerSessionSpec{}, usagef(
			"the namespace's resources read %s: choose with --claim", strings.Join(claims, " and "))
	}
	return v1alpha1.WorkerSessionSpec{ClaimName: claim, Resource: readers[claim]}, nil
}

// uploadedFile reads a file under a progress bar, and fails at its end if it was written to meanwhile.
type uploadedFile struct {
	file   *os.File
	before os.FileInfo
	screen io.Writer

	// begun makes the bar at the first read, which is after all that is said about the pod's start.
	begun    sync.Once
	progress *mpb.Progress
	bar      *mpb.Bar
}

func (u *uploadedFile) Read(buffer []byte) (int, error) {
	u.begun.Do(u.showBar)
	n, err := u.file.Read(buffer)
	if u.bar != nil {
		u.bar.IncrBy(n)
	}
	if err == io.EOF {
		if after, err := u.file.Stat(); err != nil || after.Size() != u.before.Size() || !after.ModTime().Equal(u.before.ModTime()) {
			return n, fmt.Errorf("%s changed while it was read, so nothing was uploaded", u.file.Name())
		}
	}
	return n, err
}

func (u *uploadedFile) showBar() {
	if !isTerminal(u.screen) {
		return
	}
	u.progress = mpb.New(mpb.WithOutput(unscreened(u.screen)), mpb.WithRefreshRate(redraw))
	u.bar = u.progress.AddBar(u.before.Size(), mpb.BarWidth(24),
		mpb.PrependDecorators(decor.Name(printable(u.before.Name()), decor.WCSyncSpaceR)),
		mpb.AppendDecorators(decor.Percentage(decor.WC{W: 4}), decor.CountersKibiByte("  % .1f of % .1f")))
}

func (u *uploadedFile) hideBar() {
	u.begun.Do(func() {})
	if u.bar != nil {
		u.bar.Abort(false)
		u.progress.Wait()
	}
}
