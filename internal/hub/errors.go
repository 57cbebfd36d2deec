package hub

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// transientError is a failure of the network or the hub that a later attempt may not meet.
type transientError struct {
	cause, advice string
	waitSeconds   int  // as the hub asked
	advanced      bool // the attempt got further into a file than any before it
	hopeless      bool // not within seconds
}

func (e *transientError) Error() string { return e.cause + "; " + e.advice }

// Unreachable reports whether err is the network's or the hub's fault, not the request's.
func Unreachable(err error) bool {
	_, ok := errors.AsType[*transientError](err)
	return ok
}

type notFoundError struct{ error }

func (notFoundError) Is(target error) bool { return target == fs.ErrNotExist }

// NotFound says that no model has a name. The error matches fs.ErrNotExist.
func NotFound(format string, args ...any) error { return notFoundError{fmt.Errorf(format, args...)} }

// statusError says what a refusal means, and what to do.
func (c *Client) statusError(response *http.Response) error {
	status, host := response.StatusCode, response.Request.URL.Host
	code, message := response.Header.Get("X-Error-Code"), response.Header.Get("X-Error-Message")
	answered := fmt.Sprintf("%s answered %d %s", host, status, http.StatusText(status))
	switch {
	case status == http.StatusTooManyRequests:
		failure := &transientError{cause: host + " is limiting requests", advice: "run again later", waitSeconds: askedWait(response.Header)}
		if c.token == "" {
			failure.advice += ", or set HF_TOKEN for a higher limit"
		}
		return failure
	case status == http.StatusRequestTimeout || status >= 500 && status != http.StatusNotImplemented:
		return &transientError{cause: answered, advice: "run again later", waitSeconds: askedWait(response.Header)}
	case code == "GatedRepo" && c.token == "":
		return fmt.Errorf("the model is gated; accept its terms on its page at %s, then set HF_TOKEN to a token of that account", c.base.Host)
	case code == "GatedRepo":
		return fmt.Errorf("the model is gated and your token has no access; accept its terms on its page at %s with the token's account, "+
			"and let the token read gated repositories", c.base.Host)
	case code == "RevisionNotFound":
		return NotFound("the repository has no such revision; name a branch, a tag or a commit after the @")
	case status == http.StatusUnauthorized && strings.HasPrefix(message, "Invalid credentials"):
		return fmt.Errorf("%s rejected your token; correct or remove HF_TOKEN or %s", host, c.tokenFile)
	// The hub answers 401 for a repository that does not exist, so as not to reveal private ones.
	case code == "RepoNotFound" || code == "" && (status == http.StatusUnauthorized || status == http.StatusNotFound):
		return NotFound("not found on this machine or at %s; check the name and any revision, or set HF_TOKEN if the model is private", c.base.Host)
	case message != "":
		answered += " (" + printable(message) + ")"
	}
	return errors.New(answered + "; check the name, HF_TOKEN and HF_ENDPOINT")
}

// exhaustedLimit matches a RateLimit header such as "resolvers";r=0;t=55, where t is the seconds to its reset.
var exhaustedLimit = regexp.MustCompile(`;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d{1,9})`)

// askedWait is the seconds that the hub asks a client to wait, or 0.
func askedWait(header http.Header) int {
	if match := exhaustedLimit.FindStringSubmatch(header.Get("RateLimit")); match != nil {
		seconds, _ := strconv.Atoi(match[1])
		return seconds + 1
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return int(time.Until(date)/time.Second) + 1
	}
	seconds, _ := strconv.Atoi(header.Get("Retry-After"))
	return seconds
}

// printable makes a server's words safe for one line of a terminal.
func printable(text string) string {
	const limit = 400
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
