// `aco_host SHADER.spv` prints the least CPU time, in seconds, in which Vulkan's first device compiles a compute shader
// that has two storage buffers.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <vulkan/vulkan.h>

#define INFO(Type, NAME, ...) (&(Vk##Type##CreateInfo){.sType = VK_STRUCTURE_TYPE_##NAME##_CREATE_INFO, __VA_ARGS__})

enum { runs = 9, most_words = 1 << 20 };

static void require(int condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "cannot get %s\n", what);
  exit(1);
}

static VkDevice open_device(void) {
  const VkApplicationInfo program = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
  VkInstance instance;
  require(!vkCreateInstance(INFO(Instance, INSTANCE, .pApplicationInfo = &program), NULL, &instance), "an instance");
  uint32_t count = 1;
  VkPhysicalDevice chip;
  require(vkEnumeratePhysicalDevices(instance, &count, &chip) >= 0 && count == 1, "a chip");
  const VkDeviceQueueCreateInfo* queue =
      INFO(DeviceQueue, DEVICE_QUEUE, .queueCount = 1, .pQueuePriorities = &(float){1});
  VkDevice device;
  require(
      !vkCreateDevice(chip, INFO(Device, DEVICE, .queueCreateInfoCount = 1, .pQueueCreateInfos = queue), NULL, &device),
      "a device");
  return device;
}

static VkPipelineLayout two_buffers(VkDevice device) {
  VkDescriptorSetLayoutBinding buffers[2];
  for (uint32_t index = 0; index < 2; ++index)
    buffers[index] = (VkDescriptorSetLayoutBinding){index, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_ALL};
  const void* about = INFO(DescriptorSetLayout, DESCRIPTOR_SET_LAYOUT, .bindingCount = 2, .pBindings = buffers);
  VkDescriptorSetLayout set;
  require(!vkCreateDescriptorSetLayout(device, about, NULL, &set), "a set's layout");
  about = INFO(PipelineLayout, PIPELINE_LAYOUT, .setLayoutCount = 1, .pSetLayouts = &set);
  VkPipelineLayout layout;
  require(!vkCreatePipelineLayout(device, about, NULL, &layout), "a layout");
  return layout;
}

static VkShaderModule read_shader(VkDevice device, const char* path) {
  static uint32_t words[most_words];
  FILE* file = fopen(path, "rb");
  require(file != NULL, path);
  const size_t size = fread(words, 1, sizeof words, file);
  fclose(file);
  VkShaderModule shader;
  require(
      !vkCreateShaderModule(device, INFO(ShaderModule, SHADER_MODULE, .codeSize = size, .pCode = words), NULL, &shader),
      "a shader");
  return shader;
}

int main(int count, char** arguments) {
  require(count == 2, "a file's name");
  VkDevice device = open_device();
  const VkPipelineShaderStageCreateInfo* stage =
      INFO(PipelineShaderStage, PIPELINE_SHADER_STAGE, .pName = "main", .stage = VK_SHADER_STAGE_COMPUTE_BIT,
           .module = read_shader(device, arguments[1]));
  const void* about = INFO(ComputePipeline, COMPUTE_PIPELINE, .stage = *stage, .layout = two_buffers(device));
  clock_t least = 0;
  for (int run = 0; run < runs; ++run) {
    VkPipeline pipeline;
    const clock_t start = clock();
    require(!vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, about, NULL, &pipeline), "a pipeline");
    const clock_t taken = clock() - start;
    if (run == 0 || taken < least) least = taken;
    vkDestroyPipeline(device, pipeline, NULL);
  }
  printf("%f\n", (double)least / CLOCKS_PER_SEC);
  return 0;
}
