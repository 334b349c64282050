package lsp

import (
	"context"
	"path"
	"path/filepath"
)

// document is a file that is open in a server, which then goes by this text and not by the disk.
type document struct {
	source
	name    string // from the repo's root
	path    string
	version int
	// publishedBefore is how often the server had pushed its diagnostics when this version was sent.
	publishedBefore int
	absorbed        bool
}

func (d *document) params() documentParams { return documentParams{textDocument{URI: fileURI(d.path)}} }

func (d *document) at(p position) positionParams { return positionParams{d.params(), p} }

// open makes the server's text of a file that of the disk.
func (c *client) open(name string) (*document, error) {
	src, err := readSource(c.options.Root, name)
	if err != nil {
		return nil, err
	}
	src = src.forServer(c.server.onlyLFEndsLines)
	d := c.documents[name]
	if d == nil {
		d = &document{name: name, path: filepath.Join(c.options.Root, name)}
		c.documents[name] = d
	}
	known := d.version > 0 && d.text == src.text
	if d.source = src; known {
		return d, nil
	}
	c.stir()
	return d, c.send(d)
}

// send gives the server a new version of a document, even if the text is the same.
func (c *client) send(d *document) error {
	c.lastSent = d
	d.version++
	d.absorbed = false
	d.publishedBefore = observe(c, func(s *signals) int { return s.published[d.path].count })
	item := textDocument{URI: fileURI(d.path), Version: d.version}
	if d.version == 1 {
		item.LanguageID, item.Text = c.server.languages[path.Ext(d.name)], &d.text
		return c.notify("textDocument/didOpen", documentParams{item})
	}
	type change struct {
		Text string `json:"text"`
	}
	return c.notify("textDocument/didChange", struct {
		documentParams
		Changes []change `json:"contentChanges"`
		// Without these two, clangd skips a text that it has seen, though a header changed.
		WantDiagnostics bool `json:"wantDiagnostics"`
		ForceRebuild    bool `json:"forceRebuild"`
	}{documentParams{item}, []change{{d.text}}, true, true})
}

// absorb returns when the server has taken in every text that it was sent.
func (c *client) absorb(ctx context.Context) error {
	for _, d := range c.documents {
		if d.absorbed {
			continue
		}
		var err error
		if c.server.absorb != nil {
			err = c.server.absorb(ctx, c, d)
		} else if _, err = c.outline(ctx, d); refused(err) {
			err = nil // a refusal is an answer too
		}
		if err != nil {
			return err
		}
		d.absorbed = true
	}
	return nil
}

func (c *client) outline(ctx context.Context, d *document) ([]wireSymbol, error) {
	var symbols []wireSymbol
	err := c.call(ctx, "textDocument/documentSymbol", d.params(), &symbols)
	return symbols, err
}

// awaitPublication returns when the server has pushed the diagnostics of a document's current version.
func awaitPublication(ctx context.Context, c *client, d *document) error {
	return c.await(ctx, func(s *signals) bool {
		last := s.published[d.path]
		return last.count > d.publishedBefore && (last.Version == 0 || last.Version >= d.version)
	})
}
