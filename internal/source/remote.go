package source

import (
	"context"
	"os"
	"sync"

	"golang.org/x/sync/errgroup"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/source/place"
)

// History is what the ledger knows of a step's earlier sources.
type History interface {
	// Receipts returns those that KeepReceipts was last given.
	Receipts(ctx context.Context) ([]place.Receipt, error)
	KeepReceipts(ctx context.Context, receipts []place.Receipt) error
	// HasRead reports whether a run had a source of one file with this hash.
	HasRead(ctx context.Context, sha256 string) (bool, error)
}

// downloads is how many files are fetched at once.
const downloads = 8

// remoteFile is where a File comes from. One with a receipt knows its hash, and is downloaded only if it is read:
// a file that was applied costs nothing more.
type remoteFile struct {
	server  *place.Remote
	entry   place.Entry
	receipt place.Receipt
	// downloading guards the File's path and identity, which are empty until the download has ended.
	downloading sync.Mutex
}

func (o *Options) fetch(ctx context.Context) (Files, error) {
	server, err := place.Connect(ctx, o.Spec.URL, o.CredentialsDir)
	if err != nil {
		return nil, err
	}
	expect := o.Spec.Expect
	server.Verified = expect != nil && (expect.SHA256 != "" || expect.Rows != nil)
	entries, err := server.List(ctx)
	if err != nil {
		server.Close()
		return nil, err
	}
	var files Files
	for _, entry := range o.choose(entries) {
		remote := &remoteFile{server: server, entry: entry}
		remote.receipt.Address = v1alpha1.Fingerprint([][]byte{[]byte(o.Spec.URL), []byte(entry.Path)})
		files = append(files, &File{Name: entry.Name, options: o, remote: remote})
	}
	return files, o.downloadChanged(ctx, files)
}

func (o *Options) downloadChanged(ctx context.Context, files Files) (err error) {
	var before []place.Receipt
	if o.History != nil {
		if before, err = o.History.Receipts(ctx); err != nil {
			return err
		}
	}
	changed, err := files.applyReceipts(ctx, before)
	if err != nil || len(changed) == 0 {
		return err
	}
	if o.Spec.Files != v1alpha1.FilesEach {
		changed = files // They are one source, so all will be read.
	}
	group, downloading := errgroup.WithContext(ctx)
	group.SetLimit(downloads)
	for _, f := range changed {
		group.Go(func() error { return f.downloadAnew(downloading) })
	}
	if err := group.Wait(); err != nil || o.History == nil {
		return err
	}
	var receipts []place.Receipt
	for _, f := range files {
		if f.remote.receipt.Version != "" {
			receipts = append(receipts, f.remote.receipt)
		}
	}
	return o.History.KeepReceipts(ctx, receipts)
}

// applyReceipts describes the files that are as they were, and returns the others.
func (files Files) applyReceipts(ctx context.Context, receipts []place.Receipt) (changed Files, err error) {
	byAddress := map[string]place.Receipt{}
	for _, receipt := range receipts {
		byAddress[receipt.Address] = receipt
	}
	for _, f := range files {
		receipt, unchanged := byAddress[f.remote.receipt.Address]
		if unchanged {
			unchanged, err = f.remote.server.Unchanged(ctx, &f.remote.entry, receipt.Version)
			if err != nil {
				return nil, err
			}
		}
		if unchanged {
			f.describeAs(receipt)
		} else {
			changed = append(changed, f)
		}
	}
	return changed, nil
}

func (f *File) describeAs(receipt place.Receipt) {
	f.remote.receipt = receipt
	f.Size = receipt.Size
	f.Modified = f.remote.entry.Modified
	f.sum.known = true
	f.sum.value = receipt.SHA256
}

func (f *File) downloadAnew(ctx context.Context) error {
	copied, receipt, err := f.download(ctx)
	if err != nil {
		return err
	}
	f.takeOver(copied)
	f.describeAs(receipt)
	return nil
}

// downloadIfAbsent gets a file that so far is known only by its receipt.
func (f *File) downloadIfAbsent(ctx context.Context) error {
	if f.remote == nil {
		return nil
	}
	f.remote.downloading.Lock()
	defer f.remote.downloading.Unlock()
	if f.path != "" {
		return nil
	}
	copied, receipt, err := f.download(ctx)
	if err != nil {
		return err
	}
	if receipt.SHA256 == f.remote.receipt.SHA256 {
		f.takeOver(copied)
		return nil
	}
	os.Remove(copied.path)
	if err := f.options.History.KeepReceipts(ctx, nil); err != nil {
		return err
	}
	changed := fault.New(fault.SourceUnreadable, "%s changed after it was listed: run again", f.Name)
	changed.Passing = true
	return changed
}

// download brings a copy to the scratch disk.
func (f *File) download(ctx context.Context) (copied *File, receipt place.Receipt, err error) {
	remote := f.remote
	entry := remote.entry
	copied, err = f.options.keep(&entry, func(out *os.File) error { return remote.server.Download(ctx, &entry, out) })
	if err != nil {
		return nil, receipt, err
	}
	sum, err := copied.SHA256(ctx)
	if err != nil {
		os.Remove(copied.path)
		return nil, receipt, err
	}
	remote.entry.Modified = entry.Modified
	return copied, place.Receipt{Address: remote.receipt.Address, Version: entry.Version, SHA256: sum, Size: copied.Size}, nil
}

func (f *File) takeOver(copied *File) {
	f.path = copied.path
	f.identity = copied.identity
	f.temporary = true
}
