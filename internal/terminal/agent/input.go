package agent

import (
	"bytes"
	"slices"

	"github.com/souk-project/souk/internal/terminal/protocol"
)

const (
	maxTokenSize = 64 << 10
	erase        = 0x7f
)

// tokenFilter takes the tokens out of a connection's input, however it is cut into frames.
type tokenFilter struct {
	// inToken is set until a token's line ends. Input starts with such a line.
	inToken bool
	token   []byte
	// afterReturn is set if a token's line has just ended in what may be half of a CRLF.
	afterReturn bool
	// typed is the end of what was passed on, in which a command may have begun.
	typed []byte
}

func newTokenFilter() *tokenFilter { return &tokenFilter{inToken: true} }

// sift returns the keystrokes in a frame, and the tokens that it completes.
//
// Keystrokes are never held back, so a command that arrives in pieces is typed
// in part. That part is erased again; the token is never typed.
func (s *tokenFilter) sift(data []byte) (keys []byte, tokens []string, err error) {
	for len(data) > 0 {
		afterReturn := s.afterReturn
		s.afterReturn = false
		if afterReturn && data[0] == '\n' {
			data = data[1:]
			continue
		}
		if s.inToken {
			end := bytes.IndexAny(data, "\r\n")
			if end < 0 {
				end = len(data)
			}
			s.token = append(s.token, data[:end]...)
			if len(s.token) > maxTokenSize {
				return nil, nil, errBadToken
			}
			if end == len(data) {
				break
			}
			tokens = append(tokens, string(bytes.TrimSpace(s.token)))
			s.inToken, s.token, s.afterReturn, data = false, nil, data[end] == '\r', data[end+1:]
			continue
		}

		seen := slices.Concat(s.typed, data)
		at := bytes.Index(seen, []byte(protocol.UpdateToken))
		if at < 0 {
			keys, s.typed = append(keys, data...), slices.Clone(seen[max(0, len(seen)-len(protocol.UpdateToken)):])
			break
		}
		if at < len(s.typed) {
			keys = append(keys, bytes.Repeat([]byte{erase}, len(s.typed)-at)...)
		} else {
			keys = append(keys, seen[len(s.typed):at]...)
		}
		s.inToken, s.typed, data = true, nil, seen[at+len(protocol.UpdateToken):]
	}
	return keys, tokens, nil
}
