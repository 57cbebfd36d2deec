package modelio

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/verbatim/verbatim/internal/checkpoint"
	"github.com/verbatim/verbatim/internal/hub"
)

// FetchOptions adjusts Fetch. Its functions are called on Fetch's goroutine, and may be nil.
type FetchOptions struct {
	// Refresh asks the hub for the revision's present commit even if the model is cached,
	// and replaces cached files that do not match their checksums.
	Refresh bool
	// Progress follows each file that is downloaded.
	Progress func(Progress)
	// Note takes a line that explains a wait or a fallback.
	Note func(line string)
}

// Progress is the state of one file's download, in bytes. A resumed download starts above zero.
type Progress struct {
	File        string
	Done, Total int64
}

// Fetch returns a path for Open. A ref that is an existing path comes back as it is. Any other names a model
// on the Hugging Face hub, as org/name[@revision], or org/name:Q4_K_M[@revision] for a GGUF file. It is taken
// from Hugging Face's cache with no network call, or else downloaded there. See docs/downloads.md.
func Fetch(ctx context.Context, ref string, opts FetchOptions) (path string, err error) {
	_, err = os.Stat(ref)
	if err == nil {
		return ref, nil
	}
	name, ok := hub.ParseRef(ref)
	switch {
	case errors.Is(err, os.ErrPermission) && !ok:
		return "", err
	case !ok:
		return "", fmt.Errorf("%q is neither a file, a folder nor a hub name such as org/name, org/name@revision or org/name:Q4_K_M", ref)
	case isGGUFPath(name):
		return "", fmt.Errorf("%s: no such file", ref)
	}
	client, err := newClient(opts)
	if err != nil {
		return "", err
	}
	defer client.Close()
	if path, err = fetch(ctx, client, name, opts.Refresh); err != nil {
		return "", fmt.Errorf("%s: %w", ref, err)
	}
	return path, nil
}

var errOffline = errors.New("not found on this machine, and HF_HUB_OFFLINE forbids a download; unset it, or check the name")

// isGGUFPath knows a path such as models/missing.gguf, which has the form of a hub name.
func isGGUFPath(name hub.Ref) bool { return strings.HasSuffix(name.Repo, ".gguf") }

func newClient(opts FetchOptions) (*hub.Client, error) {
	client, err := hub.FromEnvironment()
	if err != nil {
		return nil, err
	}
	if opts.Progress != nil {
		client.Progress = func(file string, done, total int64) { opts.Progress(Progress{file, done, total}) }
	}
	if opts.Note != nil {
		client.Note = opts.Note
	}
	return client, nil
}

func fetch(ctx context.Context, client *hub.Client, ref hub.Ref, refresh bool) (string, error) {
	cached := client.Cached(ref)
	path, whole := findCached(cached, ref)
	switch {
	case client.Offline && path == "":
		return "", errOffline
	case client.Offline && refresh:
		client.Note("HF_HUB_OFFLINE is set, so the cached model was not compared with the hub's")
		return path, nil
	case client.Offline, whole && !refresh:
		return path, nil
	}
	// While a cached model lives in this commit, adding files must not move the revision from under it.
	if !refresh && holdsWeights(cached) && cached.Commit != ref.Revision {
		pinned := ref
		pinned.Revision = cached.Commit
		snapshot, err := client.Lookup(ctx, pinned)
		if err == nil && offers(snapshot, ref) {
			return download(ctx, snapshot, ref, false)
		}
		if hub.Unreachable(err) {
			return orCached(client, path, err)
		}
	}
	snapshot, err := client.Lookup(ctx, ref)
	switch {
	case err == nil:
		return download(ctx, snapshot, ref, refresh)
	case refresh:
		return "", err
	}
	return orCached(client, path, err)
}

// orCached settles for a cached model that may lack optional settings, when the hub cannot say.
func orCached(client *hub.Client, path string, err error) (string, error) {
	if path == "" || !hub.Unreachable(err) {
		return "", err
	}
	client.Note("cannot ask the hub whether the cached model has all its settings files; using it as it is")
	return path, nil
}

// findCached returns the path of ref's model if the cache has it, and whether it is sure to be whole.
// The Python client caches single files too, so a missing file may or may not be in the repository.
func findCached(s *hub.Snapshot, ref hub.Ref) (path string, whole bool) {
	if s == nil {
		return "", false
	}
	lacksAny := func(names []string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return !s.Has(name) })
	}
	if ref.Variant != "" {
		parts, err := hub.PickGGUF(s.Files, ref.Variant)
		if err != nil || lacksAny(parts) {
			return "", false
		}
		return s.Path(parts[0]), true
	}
	settings, err := checkpoint.SettingsFiles(s.Files)
	if err != nil || lacksAny(settings) {
		return "", false
	}
	if shards, err := checkpoint.WeightFiles(s.Path(""), settings); err != nil || lacksAny(shards) {
		return "", false
	}
	// Nearly every repository has these two. Most lack the other optional files, so their absence tells nothing.
	settled := func(name string) bool { return s.Has(name) || s.Lacks(name) }
	return s.Path(""), settled(checkpoint.TokenizerConfigFile) && settled(checkpoint.GenerationConfigFile)
}

func holdsWeights(s *hub.Snapshot) bool {
	return s != nil && slices.ContainsFunc(s.Files, func(name string) bool {
		return (strings.HasSuffix(name, ".gguf") || strings.HasSuffix(name, ".safetensors")) && s.Has(name)
	})
}

// offers reports whether the commit has the model that ref names.
func offers(s *hub.Snapshot, ref hub.Ref) bool {
	_, err := checkpoint.SettingsFiles(s.Files)
	if ref.Variant != "" {
		_, err = hub.PickGGUF(s.Files, ref.Variant)
	}
	return err == nil
}

// Pin returns a name that fetches the same files as ref did when Fetch returned path:
// a hub name with its commit for the revision, and any other name as it is.
func Pin(ref, path string) string {
	name, isName := hub.ParseRef(ref)
	commit, isSnapshot := hub.CommitOf(name.Repo, path)
	if !isName || !isSnapshot {
		return ref
	}
	name.Revision = commit
	return name.String()
}
