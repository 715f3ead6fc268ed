package engine

import "fmt"

// AppendInfo appends the client's line of CLIENT LIST.
func (c *Client) AppendInfo(buf []byte) []byte {
	command, nowMs := "NULL", c.engine.keys.NowMs
	if c.LastCommand != nil {
		command = c.LastCommand.Name
	}
	return fmt.Appendf(buf, "id=%d addr=%s laddr=%s name=%s age=%d idle=%d flags=%s db=%d sub=%d psub=%d ssub=%d "+
		"multi=%d watch=%d qbuf=%d multi-mem=%d omem=%d tot-mem=%d cmd=%s user=%s redir=%d resp=%d lib-name=%s lib-ver=%s",
		c.ID, c.Addr, c.LocalAddr, c.Name, (nowMs-c.CreatedMs)/1000, (nowMs-c.LastActiveMs)/1000, c.flags(), c.DB,
		c.Subscriptions(Channel), c.Subscriptions(Pattern), c.Subscriptions(Shard), c.Queued(), len(c.watched),
		c.InputBytes(), c.queuedBytes, c.OutputBytes(), int64(c.InputBytes())+c.queuedBytes+c.OutputBytes(),
		command, c.User.Name, c.Tracking.RedirectID(), c.Proto(), c.LibName, c.LibVer)
}

// RedirectBroken reports whether the client that should get this one's
// invalidations has gone.
func (c *Client) RedirectBroken() bool {
	return c.Tracking.Redirect != 0 && c.engine.clients[c.Tracking.Redirect] == nil
}

func (c *Client) flags() string {
	var letters []byte
	for i, set := range []bool{
		c.monitoring, c.Subscribed(), c.inMulti, c.Blocked(), c.Tracking.On, c.RedirectBroken(),
		c.Tracking.Broadcast, c.watchBroken, c.closed,
	} {
		if set {
			letters = append(letters, "OPxbtRBdc"[i])
		}
	}
	if letters == nil {
		return "N"
	}
	return string(letters)
}

// FindClient returns the connected client with this ID, or nil.
func (c *Call) FindClient(id int64) *Client { return c.engine.clients[id] }
