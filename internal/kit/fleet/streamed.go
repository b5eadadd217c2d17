package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// WORKAROUND: kcp v0.26 has no watch-list. An informer then holds a whole list in memory before it trims any object, so one
// workspace's large objects could exhaust a process. streamed answers a watch-list there, from a list and a watch.
type streamed struct{ next http.RoundTripper }

func withQuery(req *http.Request, query url.Values) *http.Request {
	req = req.Clone(req.Context())
	req.URL.RawQuery = query.Encode()
	return req
}

func (s streamed) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := s.next.RoundTrip(req)
	query := req.URL.Query()
	if err != nil || resp.StatusCode != http.StatusUnprocessableEntity || !query.Has("sendInitialEvents") {
		return resp, err
	}
	_ = resp.Body.Close()
	ctx, cancel := context.WithCancel(req.Context())
	req = req.Clone(ctx)
	req.Header.Set("Accept", "application/json")
	list, err := s.next.RoundTrip(withQuery(req, url.Values{"labelSelector": query["labelSelector"], "resourceVersion": query["resourceVersion"]}))
	if err != nil {
		cancel()
		return nil, err
	}
	if list.StatusCode != http.StatusOK {
		list.Body = releasing{list.Body, cancel}
		return list, nil
	}
	events, out := io.Pipe()
	go func() {
		defer list.Body.Close()
		version, err := asEvents(out, json.NewDecoder(list.Body))
		if err == nil {
			query.Del("sendInitialEvents")
			query.Del("resourceVersionMatch")
			query.Set("resourceVersion", version)
			err = s.copy(out, withQuery(req, query))
		}
		out.CloseWithError(err)
	}()
	return &http.Response{StatusCode: http.StatusOK, Header: list.Header, Body: releasing{events, cancel}}, nil
}

// copy ends without an error if the watch is refused. The informer then asks for it again, and learns why.
func (s streamed) copy(out io.Writer, req *http.Request) error {
	resp, err := s.next.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		_, err = io.Copy(out, resp.Body)
	}
	return err
}

// asEvents writes each item of a list as it is read, and then the bookmark that ends them. It returns the list's resourceVersion.
func asEvents(out io.Writer, in *json.Decoder) (string, error) {
	var (
		end    metav1.PartialObjectMetadata
		events = json.NewEncoder(out)
		fields = map[json.Token]any{"apiVersion": &end.APIVersion, "kind": &end.Kind, "metadata": &end.ObjectMeta}
	)
	_, err := in.Token()
	for err == nil && in.More() {
		var key json.Token
		switch key, err = in.Token(); {
		case err != nil:
		case key == "items":
			err = eachItem(in, func(item json.RawMessage) error { return events.Encode(event{watch.Added, item}) })
		default:
			err = in.Decode(cmp.Or(fields[key], any(&json.RawMessage{})))
		}
	}
	// More is also false for a list that was cut off.
	if err == nil {
		_, err = in.Token()
	}
	if err != nil {
		return "", fmt.Errorf("read a list: %w", err)
	}
	end.Kind, end.Annotations = strings.TrimSuffix(end.Kind, "List"), map[string]string{metav1.InitialEventsAnnotationKey: "true"}
	return end.ResourceVersion, events.Encode(event{watch.Bookmark, &end})
}

type event struct {
	Type   watch.EventType `json:"type"`
	Object any             `json:"object"`
}

func eachItem(in *json.Decoder, visit func(json.RawMessage) error) error {
	start, err := in.Token()
	if start == nil {
		return err
	}
	for in.More() {
		var item json.RawMessage
		if err := in.Decode(&item); err != nil {
			return err
		}
		if err := visit(item); err != nil {
			return err
		}
	}
	_, err = in.Token()
	return err
}
