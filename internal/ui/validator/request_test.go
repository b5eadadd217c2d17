package validator

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

// pipes is a listener in memory, so that the server's time limits run on synctest's clock.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error { close(p); return nil }
func (pipes) Addr() net.Addr { return &net.UnixAddr{} }

// post sends a large request but for its last bytes, and returns once the server reads no more. The channel gets the status, or 0.
func (p pipes) post(withheld int) <-chan int {
	client, server := net.Pipe()
	p <- server
	body, status := `{"contentType": "json", "contentConfiguration": "{}"}`+strings.Repeat(" ", 2*smallRequest), make(chan int, 1)
	go func() {
		_, _ = fmt.Fprintf(client, "POST /validate HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%s", len(body), body[:len(body)-withheld])
	}()
	go func() {
		defer close(status)
		defer client.Close()
		if answer, err := http.ReadResponse(bufio.NewReader(client), nil); err == nil {
			defer answer.Body.Close()
			_, _ = io.Copy(io.Discard, answer.Body)
			status <- answer.StatusCode
		}
	}()
	synctest.Wait()
	return status
}

func TestAWaitForATurnIsBoundedAndNotHeldAgainstAClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, listener, server := NewWithT(t), make(pipes), new(Server).httpServer()
		go func() { _ = server.Serve(listener) }()
		defer func() { g.Expect(server.Shutdown(t.Context())).To(Succeed()) }()
		// Each of these keeps its turn for as long as it may.
		stall := func(count int) (statuses []<-chan int) {
			for range count {
				statuses = append(statuses, listener.post(1))
			}
			return statuses
		}

		// Three rounds of them outlast both of the server's time limits.
		stalled := stall(3 * largeAtOnce)
		g.Expect(<-listener.post(0)).To(Equal(http.StatusOK))
		for _, status := range stalled {
			g.Expect(<-status).To(Equal(http.StatusRequestTimeout))
		}

		stalled = stall(largeAtOnce + maxWaiting - 1)
		start, last, refused := time.Now(), listener.post(0), listener.post(0)
		g.Expect(refused).To(Receive(Equal(http.StatusTooManyRequests)))
		g.Expect(<-last).To(Equal(http.StatusTooManyRequests))
		g.Expect(time.Since(start)).To(Equal(maxWait))
		for _, status := range stalled {
			g.Expect(<-status).To(BeElementOf(http.StatusRequestTimeout, http.StatusTooManyRequests))
		}
		g.Expect(<-listener.post(0)).To(Equal(http.StatusOK))
	})
}
