package dashboard

// The broker imports this package, so tests that start one are external. These
// are the inner names that they need.

type (
	List[T any]  = list[T]
	StreamRow    = streamRow
	EntryView    = entryView
	Content      = content
	MessageBatch = messageBatch
)

const (
	SessionHeader = sessionHeader
	ContentPolicy = contentPolicy
	PageSize      = pageSize
	ListedBytes   = listedBytes
	SingleBytes   = singleBytes
	MaxBodyBytes  = maxBodyBytes
	BatchMessages = batchMessages
)

var (
	Web    = web
	Routes = new(dashboard).routes()
)
