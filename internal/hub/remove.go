package hub

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// Removal is a plan to delete entries. Until Close it holds the locks that downloads take.
type Removal struct {
	Bytes int64 // that Run frees

	client *Client
	root   *os.Root // all is deleted through it, so no name or link can lead out of the cache
	paths  []string // in the cache, with slashes; a name goes before what it points at
	kept   fileSet  // the files of the snapshots that stay
	locks  []*flock.Flock
}

// PlanRemoval finds what can be deleted with the entries, which are from List. A blob stays while another
// snapshot links to it. A repository's folder goes only if the entries account for all its snapshots and blobs.
func (c *Client) PlanRemoval(entries []Entry) (*Removal, error) {
	root, err := os.OpenRoot(c.cache)
	if err != nil {
		return nil, err
	}
	r := &Removal{client: c, root: root}
	if err := r.plan(entries); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Removal) plan(entries []Entry) error {
	planned := map[string]bool{}
	for _, entry := range entries {
		if repo := entry.Ref.Repo; !planned[repo] {
			planned[repo] = true
			if err := r.planRepo(repo, keep(entries, func(e Entry) bool { return e.Ref.Repo == repo })); err != nil {
				return fmt.Errorf("%s: %w", repo, err)
			}
		}
	}
	if err := r.planStore(); err != nil {
		return err
	}
	var freed fileSet
	for _, name := range r.files() {
		if file, err := r.root.Lstat(name); err == nil && !r.kept.has(file) {
			freed.add(file)
		}
	}
	r.Bytes = freed.bytes
	return nil
}

func (r *Removal) planRepo(repo string, entries []Entry) error {
	folder := repoFolder(repo)
	for _, name := range []string{folder, folder + "/blobs", folder + "/snapshots"} {
		if info, err := r.root.Lstat(name); err == nil && !info.IsDir() {
			return fmt.Errorf("%s links to another folder; delete the files there yourself", r.inCache(name))
		}
	}
	for _, name := range filesUnder(r.client.lockFolder(repo)) {
		if err := r.lock(filepath.Join(r.client.lockFolder(repo), name)); err != nil {
			return err
		}
	}
	blobs, snapshots := r.inCache(folder+"/blobs"), r.inCache(folder+"/snapshots")
	blobNames, blobsErr := readableFiles(blobs)
	links, linksErr := readableFiles(snapshots)
	if err := cmp.Or(blobsErr, linksErr); err != nil {
		return fmt.Errorf("cannot tell which files are in use (%w); nothing was removed, so repair that and run again", err)
	}
	var unwanted fileSet
	going := map[string]bool{}
	for _, entry := range entries {
		if entry.Commit == "" {
			unwanted.addAll(blobs, entry.files)
			continue
		}
		if entry.wholeRepo {
			unwanted.addAll(blobs, blobNames)
		}
		unwanted.addAll(filepath.Join(snapshots, entry.Commit), entry.files)
		for _, name := range entry.files {
			going[entry.Commit+"/"+name] = true
		}
	}
	staying := keep(links, func(name string) bool { return !going[name] })
	r.kept.addAll(snapshots, staying)
	var goingBlobs []string
	blobStays := false
	for _, name := range blobNames {
		if blob, err := os.Stat(filepath.Join(blobs, name)); err == nil && unwanted.has(blob) && !r.kept.has(blob) {
			goingBlobs = append(goingBlobs, name)
		} else if !errors.Is(err, fs.ErrNotExist) {
			blobStays = true
		}
	}
	if len(staying) == 0 && !blobStays {
		r.paths = append(r.paths, folder+"/refs", folder+"/snapshots", folder)
		return nil
	}
	for _, entry := range entries {
		r.planEntry(entry, staying)
	}
	for _, name := range goingBlobs {
		r.paths = append(r.paths, folder+"/blobs/"+name)
	}
	return nil
}

// readableFiles is filesUnder for a caller that must not take what it cannot read, or follow, for absent.
func readableFiles(folder string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
			_, err = fs.Stat(os.DirFS(folder), name)
		}
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return fmt.Errorf("in %s: %w", folder, err)
	})
	return names, err
}

// planEntry takes an entry's links, and with the last of a commit's all that is known of that commit.
func (r *Removal) planEntry(entry Entry, staying []string) {
	add := func(parent string, names ...string) {
		for _, name := range names {
			r.paths = append(r.paths, path.Join(repoFolder(entry.Ref.Repo), parent, name))
		}
	}
	commit := entry.Commit
	switch {
	case commit == "":
	case slices.ContainsFunc(staying, func(name string) bool { return strings.HasPrefix(name, commit+"/") }):
		add("snapshots/"+commit, entry.files...)
	default:
		add("refs", entry.Revisions...)
		add("", "snapshots/"+commit, ".no_exist/"+commit, "trees/"+commit+".json", "verbatim/"+commit+".files")
	}
}

func (r *Removal) inCache(name string) string { return filepath.Join(r.client.cache, name) }

// lock takes a lock file, which stays behind: deleting it would let two processes hold it.
func (r *Removal) lock(file string) error {
	lock := flock.New(file, flock.SetPermissions(0o664))
	r.locks = append(r.locks, lock)
	locked, err := lock.TryLock()
	if err == nil && !locked {
		return errDownloading
	}
	return err
}

var errDownloading = errors.New("another process is downloading one of the files; stop it or let it finish, and run again")

// files names all that goes but the folders, sorted.
func (r *Removal) files() (names []string) {
	for _, top := range r.paths {
		info, err := r.root.Lstat(top)
		if err != nil {
			continue
		}
		if !info.IsDir() {
			names = append(names, top)
			continue
		}
		for _, name := range filesUnder(r.inCache(top)) {
			names = append(names, top+"/"+name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Run deletes the files.
func (r *Removal) Run() error {
	for _, name := range r.paths {
		if err := r.root.RemoveAll(name); err != nil {
			return fmt.Errorf("cannot delete from %s: %w", r.client.cache, err)
		}
	}
	return nil
}

// Close lets downloads go on.
func (r *Removal) Close() {
	for _, lock := range r.locks {
		lock.Close()
	}
	r.root.Close()
}
