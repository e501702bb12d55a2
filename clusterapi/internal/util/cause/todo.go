package cause

var todo = Define("%s")

// TODO wraps a sentence that has yet to be given a kind.
func TODO(text string) Cause {
	if text == "" {
		return Cause{}
	}
	return todo.With(text)
}
