// SPDX-License-Identifier: GPL-2.0-only
// The names of flags and values for sockets.
#include "syscalls/names/table.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

namespace ustack::syscalls::formats {

FORMAT(family, decimal, VALUE(AF_UNSPEC), VALUE(AF_UNIX), VALUE(AF_INET), VALUE(AF_INET6),
       VALUE(AF_NETLINK), VALUE(AF_PACKET), VALUE(AF_CAN), VALUE(AF_BLUETOOTH), VALUE(AF_ALG),
       VALUE(AF_VSOCK), VALUE(AF_XDP));
FORMAT(socket_type, hex, FIELD(SOCK_STREAM, 0xf), FIELD(SOCK_DGRAM, 0xf), FIELD(SOCK_RAW, 0xf),
       FIELD(SOCK_RDM, 0xf), FIELD(SOCK_SEQPACKET, 0xf), FIELD(SOCK_PACKET, 0xf),
       FLAG(SOCK_CLOEXEC), FLAG(SOCK_NONBLOCK));
FORMAT(socket_flags, hex, FLAG(SOCK_CLOEXEC), FLAG(SOCK_NONBLOCK));
FORMAT(ip_protocol, decimal, VALUE(IPPROTO_IP), VALUE(IPPROTO_ICMP), VALUE(IPPROTO_TCP),
       VALUE(IPPROTO_UDP), VALUE(IPPROTO_IPV6), VALUE(IPPROTO_ICMPV6), VALUE(IPPROTO_SCTP),
       VALUE(IPPROTO_RAW), VALUE(IPPROTO_MPTCP));
FORMAT(message_flags, hex, FLAG(MSG_OOB), FLAG(MSG_PEEK), FLAG(MSG_DONTROUTE), FLAG(MSG_CTRUNC),
       FLAG(MSG_TRUNC), FLAG(MSG_DONTWAIT), FLAG(MSG_EOR), FLAG(MSG_WAITALL), FLAG(MSG_CONFIRM),
       FLAG(MSG_ERRQUEUE), FLAG(MSG_NOSIGNAL), FLAG(MSG_MORE), FLAG(MSG_WAITFORONE),
       FLAG(MSG_ZEROCOPY), FLAG(MSG_FASTOPEN), FLAG(MSG_CMSG_CLOEXEC));
FORMAT(shutdown_mode, decimal, VALUE(SHUT_RD), VALUE(SHUT_WR), VALUE(SHUT_RDWR));
FORMAT(socket_level, decimal, VALUE(SOL_IP), VALUE(SOL_SOCKET), VALUE(SOL_TCP), VALUE(SOL_IPV6),
       VALUE(SOL_RAW), VALUE(SOL_PACKET), VALUE(SOL_NETLINK));
FORMAT(socket_option, decimal, VALUE(SO_DEBUG), VALUE(SO_REUSEADDR), VALUE(SO_TYPE),
       VALUE(SO_ERROR), VALUE(SO_DONTROUTE), VALUE(SO_BROADCAST), VALUE(SO_SNDBUF),
       VALUE(SO_RCVBUF), VALUE(SO_KEEPALIVE), VALUE(SO_OOBINLINE), VALUE(SO_PRIORITY),
       VALUE(SO_LINGER), VALUE(SO_REUSEPORT), VALUE(SO_PASSCRED), VALUE(SO_PEERCRED),
       VALUE(SO_RCVLOWAT), VALUE(SO_SNDLOWAT), VALUE(SO_RCVTIMEO), VALUE(SO_SNDTIMEO),
       VALUE(SO_BINDTODEVICE), VALUE(SO_ATTACH_FILTER), VALUE(SO_TIMESTAMP), VALUE(SO_ACCEPTCONN),
       VALUE(SO_PEERSEC), VALUE(SO_SNDBUFFORCE), VALUE(SO_RCVBUFFORCE), VALUE(SO_MARK),
       VALUE(SO_PROTOCOL), VALUE(SO_DOMAIN), VALUE(SO_ZEROCOPY));
FORMAT(tcp_option, decimal, VALUE(TCP_NODELAY), VALUE(TCP_MAXSEG), VALUE(TCP_CORK),
       VALUE(TCP_KEEPIDLE), VALUE(TCP_KEEPINTVL), VALUE(TCP_KEEPCNT), VALUE(TCP_DEFER_ACCEPT),
       VALUE(TCP_INFO), VALUE(TCP_QUICKACK), VALUE(TCP_CONGESTION), VALUE(TCP_USER_TIMEOUT),
       VALUE(TCP_FASTOPEN), VALUE(TCP_NOTSENT_LOWAT));
FORMAT(ip_option, decimal, VALUE(IP_TOS), VALUE(IP_TTL), VALUE(IP_HDRINCL), VALUE(IP_OPTIONS),
       VALUE(IP_PKTINFO), VALUE(IP_MTU_DISCOVER), VALUE(IP_RECVERR), VALUE(IP_FREEBIND),
       VALUE(IP_MULTICAST_IF), VALUE(IP_MULTICAST_TTL), VALUE(IP_MULTICAST_LOOP),
       VALUE(IP_ADD_MEMBERSHIP), VALUE(IP_DROP_MEMBERSHIP));
FORMAT(ipv6_option, decimal, VALUE(IPV6_UNICAST_HOPS), VALUE(IPV6_MULTICAST_HOPS),
       VALUE(IPV6_JOIN_GROUP), VALUE(IPV6_LEAVE_GROUP), VALUE(IPV6_RECVERR), VALUE(IPV6_V6ONLY),
       VALUE(IPV6_RECVPKTINFO), VALUE(IPV6_TCLASS));

// For socket() and socketpair().
constexpr Format protocol{.choose = [](const Arguments &arguments) -> const Format & {
    const int domain = static_cast<int>(arguments[0]);
    return domain == AF_INET || domain == AF_INET6 ? ip_protocol : decimal;
}};

// For getsockopt() and setsockopt().
constexpr Format option_name{.choose = [](const Arguments &arguments) -> const Format & {
    switch (static_cast<int>(arguments[1])) {
    case SOL_SOCKET:
        return socket_option;
    case SOL_TCP:
        return tcp_option;
    case SOL_IP:
        return ip_option;
    case SOL_IPV6:
        return ipv6_option;
    default:
        return decimal;
    }
}};

} // namespace ustack::syscalls::formats
