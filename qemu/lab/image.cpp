// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lab/image.hpp"

#include "lab/failure.hpp"

#include <boost/algorithm/string/join.hpp>

namespace weft::lab {

Path installation() {
    return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

Path image_script() { return installation() / "share/weft/image"; }

Image Image::locate() {
    const Captured result = capture({image_script(), "path"});
    if (result.status != 0) {
        throw Failure(Status::lab,
                      "{}\nweft's own files are incomplete; run \"make\" in its checkout",
                      result.output);
    }
    return {result.output};
}

Image Image::obtain() {
    Image image = locate();
    if (!image.exists() && run_job({image_script(), "build"}).status != 0) {
        throw Failure(Status::lab, "no lab can start without the image");
    }
    return image;
}

Path Image::extended_disk(const Arguments& packages, const Arguments& scripts) const {
    if (packages.empty() && scripts.empty()) {
        return disk();
    }
    Arguments command{installation() / "share/weft/extend-image", folder,
                      boost::join(packages, " ")};
    append(command, scripts);
    const Captured result = run_job(command);
    if (result.status != 0) {
        throw Failure(Status::lab, "--package or --setup failed, for the reason above");
    }
    return result.output;
}

Path Image::kernel_folder(const std::string& kernel) const {
    return folder / (kernel == "debug" ? "debug" : "root") / "usr/lib/weft/kernels" / kernel;
}

std::string Image::kernel_release(const std::string& kernel) const {
    return std::filesystem::weakly_canonical(kernel_folder(kernel)).filename();
}

Path Image::initramfs(const std::string& kernel) const {
    return installation() / std::format("share/weft/initramfs-{}.cpio", kernel_release(kernel));
}

Arguments Image::enter(const Arguments& binds, const Arguments& command) const {
    Arguments line{installation() / "share/weft/enter", folder / "root"};
    append(line, binds);
    line.emplace_back("--");
    append(line, command);
    return line;
}

} // namespace weft::lab
