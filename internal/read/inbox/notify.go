package inbox

import "github.com/fsnotify/fsnotify"

// Notify signals when a name comes or goes, until stop is called.
// Where the system has no notifications it never signals, which only costs time.
func (d *Dir) Notify() (signal <-chan struct{}, stop func()) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, func() {}
	}
	_ = watcher.Add(d.Path)
	changed := make(chan struct{}, 1)
	go func() {
		for open := true; open; {
			var event fsnotify.Event
			select {
			case event, open = <-watcher.Events:
			case _, open = <-watcher.Errors:
			}
			if event.Has(fsnotify.Write | fsnotify.Chmod) {
				continue
			}
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}()
	return changed, func() { _ = watcher.Close() }
}
