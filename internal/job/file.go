package job

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// File is an output file that no other run may write to while it is open.
// What it held stays until Begin.
type File struct {
	file    *os.File
	regular bool // not a device or a pipe
	created bool
	begun   bool
	keep    int64 // the bytes that Resume found good
}

// OpenFile opens or creates an output file. Unless mayExist is set, a regular
// file that is already there gives fs.ErrExist.
func OpenFile(path string, mayExist bool) (*File, error) {
	f := &File{regular: true, created: true}
	var err error
	f.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		info, statErr := os.Stat(path)
		f.regular, f.created = statErr != nil || info.Mode().IsRegular(), false
		if !f.regular {
			f.file, err = os.OpenFile(path, os.O_WRONLY, 0)
		} else if mayExist {
			f.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
		}
	}
	if err != nil {
		return nil, err
	}
	if f.regular && !lock(f.file) {
		f.file.Close()
		return nil, fmt.Errorf("another run is writing to %s; wait for it, or choose another file", path)
	}
	return f, nil
}

// Begin drops all that Resume did not keep, and writes header if that leaves nothing.
func (f *File) Begin(header []byte) error {
	f.begun = true
	if f.regular {
		if err := f.file.Truncate(f.keep); err != nil {
			return err
		}
		if _, err := f.file.Seek(f.keep, io.SeekStart); err != nil {
			return err
		}
	}
	if f.keep > 0 || len(header) == 0 {
		return nil
	}
	_, err := f.Write(header)
	return err
}

// Write has no buffer, so a line that it has taken survives the death of the process.
func (f *File) Write(line []byte) (int, error) {
	n, err := f.file.Write(line)
	if err != nil && f.regular {
		err = fmt.Errorf("%w; the finished results are kept, so fix that and run again with --resume", err)
	}
	return n, err
}

// Close puts the results on disk. It removes a new file that the run never began.
func (f *File) Close() error {
	var syncErr error
	if f.regular && f.begun {
		syncErr = f.file.Sync()
	}
	closeErr := f.file.Close()
	if f.created && !f.begun {
		return os.Remove(f.file.Name())
	}
	return errors.Join(syncErr, closeErr)
}
