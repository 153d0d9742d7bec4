package testserver

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/pkg/sftp"
)

// A Product is an SFTP server with the habits of managed file-transfer products. It only lists, reads and renames.
type Product struct {
	// InOrder refuses a read that does not start where the last one ended.
	InOrder bool
	// OneOpen refuses to open a file for a second time.
	OneOpen bool
	// NoStat describes files only in listings.
	NoStat bool
	// Mailbox removes a file once it has been read.
	Mailbox bool
	// Size, if not nil, gives the size that the server states for a true one.
	Size func(int64) int64

	home   string
	opened sync.Map
}

func (p *Product) serve(channel io.ReadWriteCloser) error {
	return sftp.NewRequestServer(channel, sftp.Handlers{FileGet: p, FileList: p, FileCmd: p}).Serve()
}

// Fileread implements [sftp.FileReader].
func (p *Product) Fileread(r *sftp.Request) (io.ReaderAt, error) {
	if _, again := p.opened.LoadOrStore(r.Filepath, true); again && p.OneOpen {
		return nil, sftp.ErrSSHFxFailure
	}
	file, err := os.Open(filepath.Join(p.home, r.Filepath))
	return &productFile{product: p, file: file}, err
}

// Filecmd implements [sftp.FileCmder], for renaming alone.
func (p *Product) Filecmd(r *sftp.Request) error {
	if r.Method != "Rename" {
		return sftp.ErrSSHFxOpUnsupported
	}
	return os.Rename(filepath.Join(p.home, r.Filepath), filepath.Join(p.home, r.Target))
}

// Filelist implements [sftp.FileLister].
func (p *Product) Filelist(r *sftp.Request) (sftp.ListerAt, error) {
	local := filepath.Join(p.home, r.Filepath)
	if r.Method != "List" && p.NoStat {
		return nil, sftp.ErrSSHFxOpUnsupported
	}
	if r.Method != "List" {
		info, err := os.Stat(local)
		return listing{statedInfo{info, p}}, err
	}
	entries, err := os.ReadDir(local)
	var infos listing
	for _, entry := range entries {
		infos = append(infos, statedInfo{must(entry.Info()), p})
	}
	return infos, err
}

type listing []fs.FileInfo

func (l listing) ListAt(infos []fs.FileInfo, offset int64) (int, error) {
	if offset >= int64(len(l)) {
		return 0, io.EOF
	}
	return copy(infos, l[offset:]), nil
}

type statedInfo struct {
	fs.FileInfo
	product *Product
}

func (i statedInfo) Size() int64 {
	if i.product.Size == nil {
		return i.FileInfo.Size()
	}
	return i.product.Size(i.FileInfo.Size())
}

type productFile struct {
	product *Product
	file    *os.File
	mu      sync.Mutex
	next    int64
}

func (f *productFile) ReadAt(p []byte, offset int64) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.product.InOrder && offset != f.next {
		return 0, errors.New("out of order")
	}
	n, err := f.file.ReadAt(p, offset)
	f.next = offset + int64(n)
	return n, err
}

func (f *productFile) Close() error {
	err := f.file.Close()
	if f.product.Mailbox {
		return os.Remove(f.file.Name())
	}
	return err
}
