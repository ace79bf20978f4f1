// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What all operations share: their parameters, their errors, their description and their clients.
#include "api_lab.hpp"
#include "base/format.hpp"

#include "api/logs.hpp"

#include <sys/socket.h>

namespace weft::test {
namespace {

std::string post(const std::string& target, const std::string& body) {
    return weft::format("POST /api/v1/{} HTTP/1.1\r\nContent-Length: {}\r\n\r\n{}", target,
                        body.size(), body);
}

TEST(Protocol, AParameterMayBeInTheQueryOrInTheBody) {
    const ApiLab lab;
    for (const std::string& request :
         {post("links/down?ports=node1%3A1", ""), post("links/down", R"({"ports": "node2:1"})"),
          post("links/down", R"({"ports": ["node3:1"]})")}) {
        EXPECT_THAT(lab.exchange(request), testing::HasSubstr(R"("state":"Down")"));
    }
}

TEST(Protocol, ABadRequestGetsOneErrorThatNamesItsCause) {
    const ApiLab lab;
    for (const auto& [request, status, cause] :
         std::vector<std::tuple<std::string, int, std::string>>{
             {"hello\r\n\r\n", 400, "not HTTP"},
             {post("nothing", ""), 404, "nothing at"},
             {post("lab", ""), 405, "takes GET"},
             {post("faults", "{"), 400, "not a JSON object"},
             {post("faults", R"({"fault": {}})"), 400, "fault"},
             {post("faults", R"({"seed": -1})"), 400, "seed"},
             {post("links/down", "{}"), 400, "is missing"},
             {post("wait?timeout=1", R"({"timeout": 1})"), 400, "both"},
             {post("wait", R"({"timout": 1})"), 400, "no parameter"},
             {"POST /api/v1/faults HTTP/1.1\r\nContent-Length: 99999999\r\n\r\n", 413,
              "may have"}}) {
        const std::string response = lab.exchange(request);
        EXPECT_THAT(response, testing::StartsWith(weft::format("HTTP/1.1 {}", status))) << request;
        EXPECT_THAT(
            api::parse(response.substr(response.find("\r\n\r\n")))["error"].get<std::string>(),
            testing::HasSubstr(cause));
    }
}

TEST(Protocol, ClientsThatStallOrDieHoldUpNoOther) {
    const ApiLab lab{"fat-tree:648"};
    std::vector<posix::Fd> clients;
    for (const std::string_view bytes :
         {"", "GET /api/v1/l", "POST /api/v1/faults HTTP/1.1\r\nContent-Length: 9\r\n\r\n{",
          "GET /api/v1/metrics HTTP/1.1\r\n\r\n", "GET /api/v1/events HTTP/1.1\r\n\r\n",
          "POST /api/v1/wait?active=true HTTP/1.1\r\n\r\n"}) {
        for (const bool dies : {false, true}) {
            posix::Fd client = posix::connect_to(lab.folder().api_socket());
            send(client.get(), bytes.data(), bytes.size(), 0);
            clients.push_back(dies ? posix::Fd{} : std::move(client));
        }
    }
    // More than a socket holds, so those who asked before and do not read have stalled by now.
    EXPECT_GT(api::Pending(lab.folder(), api::GetMetrics{}).wait().size(), 1 << 20);
    EXPECT_EQ(lab.ask(api::PullCables{{"node1:1"}})["ports"][0]["state"], "Down");
}

TEST(Protocol, TheDocumentHasTheOperationsOfTheSupervisorAndOfTheFabric) {
    const api::Json document = ApiLab{}.ask(api::GetOpenApi{});
    EXPECT_EQ(document["paths"]["/reset"]["post"]["summary"], api::Reset::route.summary);
    EXPECT_EQ(document["paths"]["/faults"].size(), 3);
    EXPECT_EQ(document["components"]["schemas"]["FaultStatus"]["properties"]["state"]["enum"],
              api::Json({"waiting", "active", "over"}));
}

TEST(Logs, ALogKeepsItsEndAndHasABoundedSize) {
    const ApiLab lab;
    lab::Log log{lab.folder(), "chatter"};
    const std::string line = std::string(65535, 'x') + '\n';
    for (size_t size = 0; size < 5 * lab::Log::longest_file; size += line.size()) {
        log.write(line);
    }
    log.write("last\n");
    const std::string text = read_logs(lab.folder(), {}).logs.front().text;
    EXPECT_TRUE(text.ends_with("x\nlast\n"));
    EXPECT_GT(text.size(), lab::Log::longest_file);
    EXPECT_LE(text.size(), 2 * lab::Log::longest_file);
}

} // namespace
} // namespace weft::test
