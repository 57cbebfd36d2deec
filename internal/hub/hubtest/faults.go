package hubtest

import (
	"bytes"
	"maps"
	"net/http"
	"net/http/httptest"
)

// Fault answers one request for a file's content in place of Serve.
type Fault func(w http.ResponseWriter, r *http.Request, content []byte)

// Listing stands for a repository's list of files in Fail.
const Listing = ""

// Fail gives the next requests for the file's content to the faults, one each.
func (s *Server) Fail(file string, faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[file] = append(s.faults[file], faults...)
}

func sendHalf(w http.ResponseWriter, r *http.Request, content []byte) {
	whole := httptest.NewRecorder()
	Serve(whole, r, content)
	maps.Copy(w.Header(), whole.Header())
	w.WriteHeader(whole.Code)
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
	w.(http.Flusher).Flush()
}

// Drop closes the connection after half of the answer.
func Drop(w http.ResponseWriter, r *http.Request, content []byte) {
	sendHalf(w, r, content)
	panic(http.ErrAbortHandler)
}

// Stall goes silent after half of the answer.
func Stall(w http.ResponseWriter, r *http.Request, content []byte) {
	sendHalf(w, r, content)
	<-r.Context().Done()
}

// Flip changes the last byte.
func Flip(w http.ResponseWriter, r *http.Request, content []byte) {
	content = bytes.Clone(content)
	content[len(content)-1] ^= 1
	Serve(w, r, content)
}

// Status answers with no content. Headers alternates names and values.
func Status(status int, headers ...string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ []byte) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
	}
}
