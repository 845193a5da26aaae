#include "ppe/client.h"

#include <algorithm>
#include <regex>
#include <thread>

namespace ppe {
namespace {

using namespace std::chrono_literals;
using Stub = v1::PPE::Stub;

bool IsLoopback(const std::string& address) {
  return std::regex_match(address, std::regex(R"(((localhost|127(\.\d+){3}|\[::1\]):\d+,?)+)"));
}

std::string KindOf(const grpc::ClientContext& context) {
  const auto& trailers = context.GetServerTrailingMetadata();
  const auto found = trailers.find("ppe-error");
  return found == trailers.end() ? "" : std::string(found->second.data(), found->second.size());
}

v1::ImagesRequest ImagesOf(const std::vector<std::string>& pictures, const std::string& filter) {
  v1::ImagesRequest request;
  for (const auto& picture : pictures) request.add_pictures()->set_encoded(picture);
  request.set_filter(filter);
  return request;
}

}  // namespace

Client::Client(const std::string& address, Options options) : options_(std::move(options)) {
  const bool local = IsLoopback(address);
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, !local);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30000);
  arguments.SetLoadBalancingPolicyName("round_robin");
  const size_t comma = address.find(',');
  const bool is_list = comma != std::string::npos;
  if (is_list) arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, address.substr(0, comma));
  grpc::SslCredentialsOptions trust;
  trust.pem_root_certs = options_.ca;
  const bool plain = options_.plain_text || (local && options_.ca.empty());
  const auto credentials = plain ? grpc::InsecureChannelCredentials() : grpc::SslCredentials(trust);
  stub_ = v1::PPE::NewStub(grpc::CreateCustomChannel(is_list ? "ipv4:" + address : address, credentials, arguments));
}

void Client::Prepare(grpc::ClientContext& context) const {
  if (!options_.token.empty()) context.AddMetadata("authorization", "Bearer " + options_.token);
}

template <typename Request, typename Response>
Response Client::Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                      const Request& request) const {
  const auto deadline = std::chrono::system_clock::now() + options_.timeout;
  for (auto pause = 50ms;; pause = std::min(2 * pause, 1000ms)) {
    grpc::ClientContext context;
    Prepare(context);
    context.set_deadline(deadline);
    Response response;
    const grpc::Status status = ((*stub_).*method)(&context, request, &response);
    if (status.ok()) return response;
    const std::string kind = KindOf(context);
    const bool may_pass = status.error_code() == grpc::UNAVAILABLE || kind == "BusyError";
    if (!may_pass || std::chrono::system_clock::now() + pause > deadline) {
      throw Error(status.error_code(), kind, status.error_message());
    }
    std::this_thread::sleep_for(pause);
  }
}

v1::EditResponse Client::Edit(const v1::EditRequest& request) const { return Call(&Stub::Edit, request); }

v1::EditResponse Client::Edit(const std::string& picture, const std::string& text, double strength,
                              v1::Encoding encoding) const {
  v1::EditRequest request;
  request.mutable_photo()->mutable_picture()->set_encoded(picture);
  auto* change = request.add_changes();
  change->set_text(text);
  change->set_strength(strength);
  request.set_encoding(encoding);
  return Edit(request);
}

v1::PlanResponse Client::Plan(const v1::PlanRequest& request) const { return Call(&Stub::Plan, request); }

v1::FacesResponse Client::FindFaces(const std::string& picture) const {
  v1::Picture request;
  request.set_encoded(picture);
  return Call(&Stub::FindFaces, request);
}

v1::ParseResponse Client::Parse(const v1::ParseRequest& request) const { return Call(&Stub::Parse, request); }

v1::Face Client::Invert(const v1::InvertRequest& request) const {
  v1::Face face = Call(&Stub::Invert, request);
  *face.mutable_picture() = request.picture();
  return face;
}

std::vector<v1::Floats> Client::Sample(uint32_t count, uint64_t seed) const {
  v1::SampleRequest request;
  request.set_count(count);
  request.set_seed(seed);
  const v1::Floats all = Call(&Stub::Sample, request);
  const size_t size = all.shape(1) * all.shape(2);
  std::vector<v1::Floats> latents(all.shape(0));
  for (size_t i = 0; i < latents.size(); ++i) {
    latents[i].mutable_shape()->Add(all.shape().begin() + 1, all.shape().end());
    latents[i].mutable_values()->Add(all.values().begin() + i * size, all.values().begin() + (i + 1) * size);
  }
  return latents;
}

v1::Picture Client::Render(const v1::Floats& latent, v1::Encoding encoding) const {
  v1::RenderRequest request;
  *request.mutable_latent() = latent;
  request.set_encoding(encoding);
  return Call(&Stub::Render, request);
}

v1::Floats Client::EmbedImages(const std::vector<std::string>& pictures, const std::string& filter) const {
  return Call(&Stub::EmbedImages, ImagesOf(pictures, filter));
}

v1::Floats Client::EmbedTexts(const std::vector<std::string>& texts, const std::string& filter) const {
  v1::TextsRequest request;
  for (const auto& text : texts) request.add_texts(text);
  request.set_filter(filter);
  return Call(&Stub::EmbedTexts, request);
}

v1::ClassifyResponse Client::Classify(const std::vector<std::string>& pictures, const std::vector<std::string>& labels,
                                      const std::string& filter) const {
  v1::ClassifyRequest request;
  *request.mutable_images() = ImagesOf(pictures, filter);
  for (const auto& label : labels) request.add_labels(label);
  return Call(&Stub::Classify, request);
}

v1::WritingResponse Client::FindWriting(const std::vector<std::string>& pictures) const {
  return Call(&Stub::FindWriting, ImagesOf(pictures, ""));
}

v1::InfoResponse Client::Info() const { return Call(&Stub::Info, v1::InfoRequest()); }

}  // namespace ppe
