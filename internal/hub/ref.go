package hub

import (
	"regexp"
	"strings"
)

// Ref is a model's name on the hub: org/name[:variant][@revision].
type Ref struct {
	Repo     string // org/name
	Variant  string // picks a GGUF file: "Q4_K_M"
	Revision string // a branch, tag or commit; "main" if none was given
}

var (
	// The hub's rules for names, and git's for revisions less what a file system could misread.
	repoPattern     = regexp.MustCompile(`^\w([\w.-]{0,94}\w)?/\w([\w.-]{0,94}\w)?$`)
	revisionPattern = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.+=,-]*(/[\pL\pN_][\pL\pN_.+=,-]*)*$`)
	variantPattern  = regexp.MustCompile(`^\w[\w./+-]*$`)
	commitPattern   = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// ParseRef reads a hub name. The variant and the revision may come in either order,
// and the name may be pasted as its web address.
func ParseRef(name string) (ref Ref, ok bool) {
	for _, site := range []string{"https://huggingface.co/", "https://hf.co/", "huggingface.co/", "hf.co/"} {
		if rest, ok := strings.CutPrefix(name, site); ok {
			name = strings.TrimSuffix(rest, "/")
		}
	}
	repo, revision, hasRevision := strings.Cut(name, "@")
	repo, variant, hasVariant := strings.Cut(repo, ":")
	if !hasVariant {
		revision, variant, hasVariant = strings.Cut(revision, ":")
	}
	if !hasRevision {
		revision = "main"
	}
	if commitPattern.MatchString(strings.ToLower(revision)) {
		revision = strings.ToLower(revision)
	}
	ok = repoPattern.MatchString(repo) && !strings.Contains(repo, "--") && !strings.Contains(name, "..") &&
		revisionPattern.MatchString(revision) && (!hasVariant || variantPattern.MatchString(variant))
	return Ref{repo, variant, revision}, ok
}

// At is the same model at another revision.
func (r Ref) At(revision string) Ref { return Ref{r.Repo, r.Variant, revision} }

func (r Ref) String() string {
	name := r.Repo
	if r.Variant != "" {
		name += ":" + r.Variant
	}
	if r.Revision != "main" {
		name += "@" + r.Revision
	}
	return name
}
