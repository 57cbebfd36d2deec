//go:build unix

package cmd

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func isClosedPipe(err error) bool { return errors.Is(err, unix.EPIPE) }

// watchPipe calls closed when the reader of a pipe leaves, so that a run does
// not go on computing until its next write. It returns when ctx is done.
func watchPipe(ctx context.Context, file *os.File, closed func(error)) {
	const checkContextEveryMs = 200
	info, err := file.Stat()
	if err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return
	}
	watched := []unix.PollFd{{Fd: int32(file.Fd())}}
	for ctx.Err() == nil {
		ready, err := unix.Poll(watched, checkContextEveryMs)
		switch {
		case errors.Is(err, unix.EINTR), err == nil && ready == 0:
			continue
		case err == nil && watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0:
			closed(unix.EPIPE)
		}
		return
	}
}

func enableEscapes(*os.File) bool { return true }
