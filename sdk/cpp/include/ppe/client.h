// A small client for `ppe serve`. The messages are those of ppe.proto.
#pragma once

#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <grpcpp/grpcpp.h>

#include "ppe/ppe.grpc.pb.h"

namespace ppe {

// A call that failed. `kind` is the name of the error's class in the Python SDK, if the server gave one.
class Error : public std::runtime_error {
 public:
  Error(grpc::StatusCode code, std::string kind, const std::string& message)
      : std::runtime_error(message), code(code), kind(std::move(kind)) {}

  grpc::StatusCode code;
  std::string kind;
};

struct Options {
  // An address that is not loopback gets TLS, unless this is set.
  bool plain_text = false;
  // The certificate to trust, as PEM. It asks for TLS on loopback too. Empty means the system's.
  std::string ca;
  std::string token;
  // Each call's deadline, its retries included.
  std::chrono::milliseconds timeout{60000};
};

// Safe to call from several threads. Calls are tried again while the server is away or busy, and throw Error.
// They go in turn to each replica that the address's name stands for, or to each of several IPv4 addresses with commas
// between. A picture is the content of a JPEG, PNG, WebP, TIFF, HEIC or AVIF file.
class Client {
 public:
  explicit Client(const std::string& address = "127.0.0.1:50051", Options options = {});

  v1::EditResponse Edit(const v1::EditRequest& request) const;
  v1::EditResponse Edit(const std::string& picture, const std::string& text, double strength = 1.0,
                        v1::Encoding encoding = v1::ENCODING_PNG) const;
  v1::PlanResponse Plan(const v1::PlanRequest& request) const;
  v1::FacesResponse FindFaces(const std::string& picture) const;
  v1::ParseResponse Parse(const v1::ParseRequest& request) const;
  // The face holds the picture again, so it can go straight into an EditRequest.
  v1::Face Invert(const v1::InvertRequest& request) const;
  // One latent [rows, width] for each face.
  std::vector<v1::Floats> Sample(uint32_t count, uint64_t seed = 0) const;
  v1::Picture Render(const v1::Floats& latent, v1::Encoding encoding = v1::ENCODING_PNG) const;
  v1::Floats EmbedImages(const std::vector<std::string>& pictures, const std::string& filter = "") const;
  v1::Floats EmbedTexts(const std::vector<std::string>& texts, const std::string& filter = "") const;
  v1::ClassifyResponse Classify(const std::vector<std::string>& pictures, const std::vector<std::string>& labels,
                                const std::string& filter = "") const;
  v1::WritingResponse FindWriting(const std::vector<std::string>& pictures) const;
  v1::InfoResponse Info() const;

  // For EditStream. Give each call a context that `Prepare` has set up.
  v1::PPE::Stub& stub() const { return *stub_; }
  void Prepare(grpc::ClientContext& context) const;

 private:
  template <typename Request, typename Response>
  Response Call(grpc::Status (v1::PPE::Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                const Request& request) const;

  Options options_;
  std::unique_ptr<v1::PPE::Stub> stub_;
};

}  // namespace ppe
