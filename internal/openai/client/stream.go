package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"strings"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/internal/openai"
)

var errReaderLeft = errors.New("the reader left the stream")

// Stream runs r on the server. Unless Config.Live is set, it yields only the
// Result. What the server does not tell is an id of -1, or a logprob of NaN.
func (c *Client) Stream(ctx context.Context, r generate.Request) iter.Seq2[generate.Chunk, error] {
	return func(yield func(generate.Chunk, error) bool) {
		result, err := c.run(ctx, r, func(chunk generate.Chunk) bool { return yield(chunk, nil) })
		if !errors.Is(err, errReaderLeft) {
			yield(generate.Chunk{Result: result}, err)
		}
	}
}

func (c *Client) run(ctx context.Context, r generate.Request, yield func(generate.Chunk) bool) (result *generate.Result, err error) {
	resolved, err := c.Resolve(r)
	if err != nil {
		return nil, err
	}
	path, body, err := c.encode(r, resolved)
	if err != nil {
		return nil, err
	}
	err = c.retry(ctx, func() error {
		out, shown := &output{Resolved: resolved}, false
		err := c.exchange(ctx, path, body, func(contentType string, answer io.Reader) error {
			for reply, err := range c.replies(contentType, answer) {
				if err != nil {
					return err
				}
				for _, chunk := range out.add(reply) {
					if shown = c.cfg.Live; shown && !yield(chunk) {
						return errReaderLeft
					}
				}
			}
			return nil
		})
		if err == nil {
			result, err = out.result(c.excerpt)
		}
		if failure, isFault := errors.AsType[*fault](err); isFault && shown {
			failure.transient = false // another attempt might not continue what was shown
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	c.generated.Add(int64(len(result.Tokens)))
	return result, nil
}

// replies yields the events of a streamed answer, or a whole one.
func (c *Client) replies(contentType string, answer io.Reader) iter.Seq2[openai.Reply, error] {
	return func(yield func(openai.Reply, error) bool) {
		if !strings.HasPrefix(strings.ToLower(contentType), openai.EventStream) {
			yield(c.parse(io.ReadAll(answer)))
			return
		}
		for data, err := range openai.Events(answer) {
			if !yield(c.parse(data, err)) {
				return
			}
		}
	}
}

func (c *Client) parse(data []byte, readErr error) (openai.Reply, error) {
	var event struct {
		openai.Reply
		Error any `json:"error"`
	}
	if errors.Is(readErr, openai.ErrCut) {
		return event.Reply, &fault{cause: readErr.Error(), transient: true, fatal: true}
	} else if readErr != nil {
		return event.Reply, readErr
	}
	switch err := json.Unmarshal(data, &event); {
	case err != nil:
		return event.Reply, &fault{cause: "the answer is not in the form of the OpenAI API: " + c.excerpt(string(data)), transient: true, fatal: true}
	case event.Error != nil:
		// The stream's own status was sent before the fault, which some servers give a status of its own.
		status := http.StatusServiceUnavailable
		if details, isObject := event.Error.(map[string]any); isObject {
			if code, isStatus := details["code"].(float64); isStatus {
				status = int(code)
			} else if details["code"] == openai.CodeInternal {
				status = http.StatusInternalServerError
			} else if details["type"] == openai.TypeInvalid {
				status = http.StatusBadRequest
			}
		}
		return event.Reply, faultOf(status, "the server reported: "+c.excerpt(errorMessage(data)))
	}
	return event.Reply, nil
}
