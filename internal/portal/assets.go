package portal

import (
	"bytes"
	"compress/gzip"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strings"
	"time"
)

// assets are the front end's files, by their paths. All but the index have a hash in their name.
type assets struct {
	plain, gzipped map[string][]byte
}

func loadAssets(files fs.FS) (*assets, error) {
	a := &assets{plain: map[string][]byte{}, gzipped: map[string][]byte{}}
	return a, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		var packed bytes.Buffer
		// A buffer takes every write.
		packer := gzip.NewWriter(&packed)
		_, _ = packer.Write(data)
		_ = packer.Close()
		a.plain["/"+name] = data
		if packed.Len() < len(data)*9/10 {
			a.gzipped["/"+name] = packed.Bytes()
		}
		return err
	})
}

func (a *assets) index(w http.ResponseWriter, req *http.Request) { a.serve(w, req, "/index.html") }

func (a *assets) file(w http.ResponseWriter, req *http.Request) {
	if a.plain[req.URL.Path] == nil {
		http.NotFound(w, req)
		return
	}
	w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	a.serve(w, req, req.URL.Path)
}

func (a *assets) serve(w http.ResponseWriter, req *http.Request, name string) {
	data := a.plain[name]
	w.Header().Set("Vary", "Accept-Encoding")
	if kind := mime.TypeByExtension(path.Ext(name)); kind != "" && a.gzipped[name] != nil && strings.Contains(req.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Type", kind)
		w.Header().Set("Content-Encoding", "gzip")
		data = a.gzipped[name]
	}
	http.ServeContent(w, req, name, time.Time{}, bytes.NewReader(data))
}
