package huggingface

import (
	"context"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// maxSetbacks is how many tries in a row may end no further on than an earlier one.
const maxSetbacks = 3

var errDamaged = errors.New("what arrived does not match the hub's size and hash, and was discarded; check any proxy and run the command again")

// partial is a file on its way, with the hash of the bytes that it holds so far.
type partial struct {
	file
	out   *os.File
	meter *Meter
	hash  hash.Hash
	want  string
	held  int64
}

// fetch downloads f into dir. Until its hash is right it is called NAME.part.
func (c *client) fetch(ctx context.Context, from string, f file, dir string, meter *Meter) error {
	final := filepath.Join(dir, f.Path)
	if err := os.MkdirAll(filepath.Dir(final), 0o755); err != nil {
		return err
	}
	out, err := os.OpenFile(final+".part", os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer out.Close()
	p := &partial{file: f, out: out, meter: meter}
	p.hash, p.want = f.checksum()
	if p.held, err = io.Copy(io.MultiWriter(p.hash, meter), out); err != nil {
		return err
	}
	source := c.endpoint.JoinPath(from, strings.ReplaceAll(url.PathEscape(f.Path), "%2F", "/"))
	if err := p.complete(ctx, c, source); err != nil {
		return err
	}
	if err := out.Sync(); err != nil {
		return err
	}
	return os.Rename(out.Name(), final)
}

// complete keeps asking for the rest while the tries get further, so a poor line still gets there.
func (p *partial) complete(ctx context.Context, c *client, source *url.URL) error {
	furthest, setbacks := p.held, 0
	for {
		resumed := p.held > 0
		err := p.try(ctx, c, source)
		if p.held > furthest {
			furthest, setbacks = p.held, 0
		} else {
			setbacks++
		}
		_, again := errors.AsType[networkError](err)
		if errors.Is(err, errDamaged) {
			if err := p.restart(); err != nil {
				return err
			}
			again = resumed // the damage may have been in the bytes from before
		}
		if !again || setbacks == maxSetbacks {
			return err
		}
	}
}

func (p *partial) try(ctx context.Context, c *client, source *url.URL) error {
	if p.held < p.Size {
		if err := c.get(ctx, source, p.held, p.receive); err != nil {
			return err
		}
	}
	if p.held != p.Size || hex.EncodeToString(p.hash.Sum(nil)) != p.want {
		return errDamaged
	}
	return nil
}

func (p *partial) receive(resp *http.Response) error {
	if resp.StatusCode != http.StatusPartialContent { // a server may ignore the range
		if err := p.restart(); err != nil {
			return err
		}
	}
	// The limit keeps a server that sends too much from filling the disk.
	n, err := io.Copy(io.MultiWriter(p.out, p.hash, p.meter), io.LimitReader(resp.Body, p.Size-p.held))
	p.held += n
	return err
}

func (p *partial) restart() error {
	p.meter.Add(-p.held)
	p.hash, _ = p.checksum()
	p.held = 0
	return p.out.Truncate(0)
}
